"""Many clients, hostile programs and killed workers: each request gets its own right verdict."""

import random
from concurrent.futures import ThreadPoolExecutor

import psutil
from helpers import LONG
from serving import serving

CLIENTS, REQUESTS = (200, 10_000) if LONG else (20, 150)
ROUND = REQUESTS // 5
RIGHT = "print(int(input()) + 1)"
PROGRAMS = [  # how often, the code, and its verdicts
    (400, RIGHT, ["AC"]),
    (200, "print(input())", ["WA"]),
    (50, "1 / 0", ["RE"]),
    (50, "print(", ["CE"]),
    (20, "import os; os._exit(0)", ["WA"]),
    (20, f"import os; assert not os.listdir(); open('left', 'w'); {RIGHT}", ["AC"]),
    (20, f"import builtins; assert not hasattr(builtins, 'x'); builtins.x = 1; {RIGHT}", ["AC"]),
    (5, f"import os, time\nif not os.fork(): time.sleep(99)\n{RIGHT}", ["AC"]),
    (3, "while True: pass", ["TLE"]),
    (3, "a = []\nwhile True: a.append(b'x' * 10**7)", ["MLE", "TLE"]),
    (2, "while True: print('x' * 10**6)", ["OLE", "TLE"]),
    (2, "import os, time\nfor _ in range(8): os.fork()\ntime.sleep(9)", ["RE", "TLE", "MLE"]),
]


def test_every_request_gets_its_own_verdict():
    with serving("--workers", 2, "--time-limit", 0.3, "--memory-mb", 128) as served:
        server, sizes, retries = psutil.Process(served.process.pid), [], []

        def ask(path, body):
            while (answer := served.ask(path, body))[0] == 504:
                retries.append(path)
            assert answer[0] == 200, answer
            return answer[1]

        def request(number):
            if number % ROUND == ROUND // 2:
                workers = server.children()
                sizes.append([process.memory_info().rss >> 20 for process in (server, *workers)])
                workers[-1].kill()
            if number % 4 == 0:
                body = {"code": RIGHT, "language": "python", "stdin": str(number)}
                answer = ask("/run_code", body)
                assert answer["status"] == "Success", answer
                assert answer["run_result"]["stdout"] == f"{number + 1}\n"
                return
            weights = [weight for weight, *_ in PROGRAMS]
            [(_, code, verdicts)] = random.Random(number).choices(PROGRAMS, weights)
            problem = {"inputs": [str(number)], "outputs": [str(number + 1)]}
            assert ask("/grade", {"problem": problem, "code": code})["verdict"] in verdicts, code

        with ThreadPoolExecutor(CLIENTS) as clients:
            # One kill a round, since a job that loses two workers is rightly a fault.
            for start in range(0, REQUESTS, ROUND):
                list(clients.map(request, range(start, start + ROUND)))
    print(f"MB of the server and its workers: {sizes}. Shed and sent again: {len(retries)}")
    assert sizes[-1][0] <= sizes[1][0] + 10
