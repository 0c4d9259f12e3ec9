import shutil

import pytest

from tests.company import write_files
from tests.fakes.model import says
from tongshi.knowledge import sync
from tongshi.people import OPERATOR

LEAVE = "# 休假制度\n第一条 员工每年有6天全薪病假。\n第二条 员工结婚可以休婚假10天。\n"


async def found(assistant, text, user="wei", limit=5):
    hits = await assistant.library.search(text, assistant.workspace.directory.get(user), limit)
    return [hit.passage.document for hit in hits]


async def test_an_answer_quotes_and_cites_with_no_sync_first(company):
    company.files["knowledge/hr/休假.md"] = LEAVE
    async with company.open() as assistant:
        reply, unknown = await assistant.ask("婚假有几天", user="wei"), await assistant.ask("食堂几点开门", user="wei")
    assert (reply.status, reply.route) == ("answered", "knowledge")
    assert reply.text == "根据《休假》第二条：\n第二条 员工结婚可以休婚假10天。"
    assert (reply.citations[0].document, reply.citations[0].section) == ("hr/休假.md", "休假制度 > 第二条")
    assert (unknown.status, unknown.citations) == ("no_answer", [])


async def test_the_statutes(small_company, public_data):
    shutil.copytree(public_data / "statutes", small_company.root / "knowledge", copy_function=shutil.copyfile)
    async with small_company.open() as assistant:
        best = (await assistant.ask("工作满十年有几天年休假", user="wei")).citations[0]
        assert best.document.startswith("职工带薪年休假条例")
        assert best.section.endswith("第三条")
        for question in ["公司食堂几点开门", "怎么重置VPN密码", "明天北京天气怎么样", "Who won the World Cup?"]:
            assert (await assistant.ask(question, user="wei")).status == "no_answer"


async def test_another_process_sees_a_sync_at_once_and_unchanged_files_are_not_read(company, monkeypatch):
    company.files |= {"knowledge/a.md": LEAVE, "knowledge/b.txt": "停车场在地下二层。"}
    async with company.open() as server, company.open() as command:
        assert await found(server, "婚假") == ["a.md"] * 2
        (company.root / "knowledge/a.md").unlink()
        write_files(company.root, {"knowledge/b.txt": "班车八点出发。", "knowledge/c.md": "婚假已改为15天。"})
        report = await command.library.sync()
        assert (report.added, report.updated, report.removed) == (1, 1, 1)
        assert [await found(server, text) for text in ["婚假", "停", "班车"]] == [["c.md"], [], ["b.txt"]]
        monkeypatch.delattr(sync, "_bytes_of")
        assert (await command.library.sync()).unchanged == 2


@pytest.mark.parametrize("damaged", ["documents.json", "meta.json", "*.term"])
async def test_a_damaged_index_is_rebuilt(small_company, damaged):
    small_company.files["knowledge/a.md"] = LEAVE
    async with small_company.open() as assistant:
        await assistant.library.sync()
    next((small_company.root / ".tongshi").glob(f"index-*/{damaged}")).write_text("{")
    async with small_company.open() as assistant:
        assert "a.md" in await found(assistant, "婚假")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
async def test_a_file_reads_the_same_however_it_was_saved(small_company, encoding):
    small_company.files["knowledge/A.TXT"] = LEAVE.replace("\n", "\r\n").encode(encoding)
    async with small_company.open() as assistant:
        assert (await assistant.ask("婚假几天", user="wei")).citations[0].text == "第二条 员工结婚可以休婚假10天。"


async def test_what_cannot_be_read_is_named_and_stops_nothing(small_company):
    files = {"ok.md": LEAVE, "empty.md": "", "scan.pdf": "%PDF", "noise.txt": bytes(range(256)) * 9, "~$lock.md": "x"}
    write_files(small_company.root / "knowledge", files | {"huge.txt": b"a" * (sync.MAX_BYTES + 1)})
    (small_company.root / "knowledge/link.md").symlink_to(small_company.root / "tongshi.yaml")
    async with small_company.open() as assistant:
        report = await assistant.library.sync()
    assert report.added == 1
    assert [file["document"] for file in report.skipped] == ["empty.md", "huge.txt", "link.md", "noise.txt", "scan.pdf"]


async def test_access_rules_apply_inside_the_search(small_company, model):
    small_company.settings["knowledge"] = {
        "access": [
            {"path": "knowledge\\hr\\**", "groups": ["finance", "hr"]},
            {"path": "hr/board (2027)", "role": "admin"},
            {"path": "**/*.public.md", "role": "guest"},
        ]
    }
    closed = {f"HR/pay/{n}.md": "bonus bonus 777" for n in range(30)} | {"hr/x.public.md": "bonus 777"}
    files = closed | {
        "hr/board (2027)/a.md": "bonus",
        "hrx.md": "a bonus and more",
        "faq.public.md": "the bonus is fair",
    }
    write_files(small_company.root / "knowledge", files)
    model.will(says("No idea."))
    async with small_company.with_model().open() as assistant:
        assert set(await found(assistant, "bonus", limit=2)) == {"hrx.md", "faq.public.md"}
        assert await found(assistant, "bonus", "guest") == ["faq.public.md"]
        assert set(await found(assistant, "bonus", "fang", 99)) == files.keys() - {"hr/board (2027)/a.md"}
        assert len(await assistant.library.search("bonus", OPERATOR, 99)) == 2
        await assistant.ask("bonus", user="wei")
    assert "777" not in model.requests[0]["messages"][0]["content"]
