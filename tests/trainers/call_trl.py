"""Two steps of GRPO on a tiny, untrained model."""

import functools

from datasets import Dataset
from tiny import TRUTH, WORDS, tokenizer
from transformers import GPT2Config, GPT2LMHeadModel, set_seed
from trl import GRPOConfig, GRPOTrainer

from upsolve.rewards import trl_reward

set_seed(0)
size = {"vocab_size": len(WORDS), "n_embd": 8, "n_layer": 1, "n_head": 1}
trainer = GRPOTrainer(
    model=GPT2LMHeadModel(GPT2Config(**size, bos_token_id=1, eos_token_id=1)),
    processing_class=tokenizer(),
    reward_funcs=functools.partial(trl_reward, partial=True),
    train_dataset=Dataset.from_list([{"prompt": "Add.", "ground_truth": TRUTH}] * 4),
    args=GRPOConfig(
        "out",
        max_steps=2,
        per_device_train_batch_size=16,
        num_generations=8,
        max_completion_length=1,
        logging_steps=1,
        use_cpu=True,
        bf16=False,
        report_to="none",
        save_strategy="no",
    ),
)
trainer.train()
means = [step["reward"] for step in trainer.state.log_history if "reward" in step]
print("TRL: mean rewards", means)
assert len(means) == 2 and all(0 < mean < 1 for mean in means)
