"""CPU per turn through Python and HTTP, on a small workspace and a large one. Linux only.

python -m benchmarks.turns
"""

import asyncio
import multiprocessing
import os
import random
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import aiohttp

from tests.company import Company
from tests.fakes.model import Model, calls, says
from tests.fakes.shop import Shop

TURNS, AT_ONCE = 500, 50
SIZES = {"small": (20, 3, 100), "large": (2000, 200, 20_000)}  # tools, flows, passages
WORDS = "员工 工资 合同 假期 报销 审批 出差 保险 加班 培训 考核 安全 设备 客户 项目 预算 发票 档案 奖金 招聘".split()  # noqa: SIM905


def three_calls_then_an_answer(request):
    made = sum(message["role"] == "tool" for message in request["messages"])
    return calls(("query_order", {"order_id": "A-1"})) if made < 3 else says("已经查到订单。" * 26)


def run_fakes(pipe):
    with Shop() as shop, Model() as model:
        model.improvise = three_calls_then_an_answer
        pipe.send((shop.url, model.url))
        while not pipe.poll(0.2):
            del shop.requests[:], model.requests[:]


def build(root, shop, model, tools, flows, passages):
    company, chance = Company(root, SimpleNamespace(url=shop), SimpleNamespace(url=model), None), random.Random(0)
    company.tools["refund"]["confirm"] = False
    for number in range(tools - 2):
        company.read(f"tool_{number}", "/other/{{ order_id }}", description="Reads a record of another system")
    for number in range(flows - 2):
        company.flow(f"flow_{number}_", "query_order", examples=["".join(chance.sample(WORDS, 4)) + "办理"])
    for number in range(passages // 50):
        articles = (
            f"第{n}条 {'的'.join(chance.choices(WORDS, k=30))}，编号{chance.getrandbits(20)}。" for n in range(1, 51)
        )
        company.files[f"knowledge/{number}.md"] = "\n".join(articles)
    return company


async def measure(ask, text, cpu):
    slots = asyncio.Semaphore(AT_ONCE)

    async def one(number):
        async with slots:
            assert await ask(text.format(number)) in {"answered", "no_answer"}

    await asyncio.gather(*map(one, range(AT_ONCE)))
    before, began = cpu(), time.perf_counter()
    await asyncio.gather(*map(one, range(AT_ONCE, AT_ONCE + TURNS)))
    return f"{(cpu() - before) * 1000 / TURNS:.1f} ms ({TURNS / (time.perf_counter() - began):.0f}/s)"


async def through_python(company, text):
    async def ask(text):
        return (await assistant.ask(text, user="wei")).status

    async with company.open() as assistant:
        return await measure(ask, text, time.process_time)


async def through_http(company, text):
    def cpu():
        ticks = Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    async def ask(text):
        async with session.post(f"{server.url}/v1/messages", json={"text": text}) as response:
            return (await response.json())["status"]

    with company.serve() as server:
        async with aiohttp.ClientSession(headers={"Authorization": "Bearer token-wei"}) as session:
            return await measure(ask, text, cpu)


async def main(shop, model):
    for size, amounts in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            company = build(Path(folder), shop, model, *amounts)
            company.run("kb", "sync")
            began = time.perf_counter()
            company.run("ask", "status A-1", "--user", "wei")
            print(f"{size}: one `tongshi ask` takes {time.perf_counter() - began:.1f} s, with saving the workspace")
            for name, text in {
                "flow, one read": "status A-1 #{}",
                "flow, one write": "refund A-SEAT{}",
                "quoted answer": "员工出差的发票要给谁 {}",
                "agent, three calls": "我的包裹怎么样了 {}",
            }.items():
                if name.startswith("agent"):
                    company.with_model()
                python = await through_python(company, text.replace("SEAT", "1"))
                print(
                    f"  {name:20} Python {python:20} HTTP {await through_http(company, text.replace('SEAT', '9999'))}"
                )


if __name__ == "__main__":
    ours, theirs = multiprocessing.Pipe()
    fakes = multiprocessing.Process(target=run_fakes, args=[theirs], daemon=True)
    fakes.start()
    asyncio.run(main(*ours.recv()))
