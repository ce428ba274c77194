"""Rows of the data sets that models are trained on."""

from upsolve.data.readers.contest.training import apps, open_r1, rows

# Each format with the keys that its rows have. The first that fits counts.
ROW_FORMATS = (
    ("APPS, TACO", ("question", "input_output"), apps.read),
    ("DeepCoder, rllm", ("problem", "tests"), rows.read_rllm),
    ("rllm", ("question", "ground_truth"), rows.read_rllm),
    ("verl", ("prompt", "reward_model"), rows.read_verl),
    ("NeMo Gym", ("responses_create_params",), rows.read_nemo_gym),
    ("open-r1/codeforces", ("description", "official_tests"), open_r1.read),
    ("verifiable-coding-problems", ("verification_info",), rows.read_verifiable),
    ("MapCoder", ("description", "test_list"), rows.read_mapcoder),
    ("tests alone", ("inputs", "outputs"), rows.read_bare),
)
