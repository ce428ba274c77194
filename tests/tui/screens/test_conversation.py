"""An agent can be watched as it thinks, tests and submits."""

import json

from helpers import RIGHT, WRONG
from screens import opened
from server import Calls, delta, events, run_call, submit_call


async def test_a_conversation_is_followed_live(db, server, sums, release_replies):
    slow = run_call(f"import time; time.sleep(0.8)\n{WRONG}")
    code = json.dumps({"code": RIGHT + "  # mended" + " " * 60})
    pieces = [{"index": 0, "function": {"name": "submit", "arguments": code[:50]}}]
    pieces += [
        {"index": 0, "function": {"arguments": code[at : at + 4]}} for at in range(50, 130, 4)
    ]
    submits = events(*(delta(tool_calls=[piece]) for piece in pieces), delta("stop"), pause_s=0.1)

    def respond(request):
        release_replies.wait()
        return (
            Calls([slow], "[b]Try.[/b]", fields={"reasoning": "Hm."})
            if request.turn == 1
            else submits
        )

    server.respond = respond
    async with opened(db) as person:
        await person.start(sums, server, "--agent")
        release_replies.set()
        await person.sees("»")
        await person.press("enter")
        await person.sees("Turn 2 of 30: thinking", "Calling submit", RIGHT)
        await person.sees("submission 1 of 5, AC accepted", f"-{WRONG}", f"+{RIGHT}")
        await person.press("[ c")
        await person.sees("run on examples · 0 of 1 example passed", "Hm.", "[b]Try.[/b]")
        assert person.app.clipboard == slow[1]["code"]


async def test_every_tab_takes_mistakes_and_a_sample_that_never_submits(db, play, server):
    server.play_turns(Calls([("run", "{\x1b[2J"), ("\x1b[31mdebug", {})]), "Hm.")
    play("--agent", "--limit", 1, "--turns", 2)
    async with opened(db, [1], size=(80, 24)) as person:
        await person.sees("no code in the reply")
        await person.press("enter")
        await person.sees("no call", "neither a tool call")
        await person.press("2 3 4 5 6 7 [ [ 5 4 3 2 1")
        await person.sees("not valid JSON", "mistake")
        assert "\x1b" not in person.screen


async def test_agents_are_not_silently_ranked_with_other_runs(db, play, server):
    server.reply_with(Calls([submit_call(RIGHT)]), "No code.")
    play("--agent", "--limit", 1, "--name", "one")
    play("--limit", 1, "--attempts", 1)
    async with opened(db, [1, 2]) as person:
        await person.sees("only one can run code")
        await person.press("C")
        await person.sees("for the same tokens")
