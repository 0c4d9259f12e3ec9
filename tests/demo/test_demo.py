import re
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from tests.company import serving, tongshi


def last_week(weekday):
    today = datetime.now(ZoneInfo("Asia/Shanghai")).date()
    return today - timedelta(today.weekday() + 7 - weekday)


def tools_called(demo, reply, user):
    steps = demo.call(f"/v1/traces/{reply['trace_id']}", token=demo.tokens[user])[1]["steps"]
    return [step["name"] for step in steps if step["kind"] == "tool"]


def test_an_expense_goes_through_three_systems_to_one_sentence(demo):
    reply = demo.say("帮我查下上周三张伟提交的报销单状态", token=demo.tokens["wangfang"])
    assert re.fullmatch(rf"张伟于 {last_week(2)} 提交的报销单 EXP-[^。；]+审批[^。；]+。", reply["text"])
    assert tools_called(demo, reply, "wangfang") == ["find_employee", "list_expenses", "get_approval"]
    for text, expected in {
        "刘洋上周五那笔报销批了没": f"刘洋于 {last_week(4)}",
        f"陈静{last_week(1).month}月{last_week(1).day}号交的报销到哪一步了": f"陈静于 {last_week(1)}",
        "Has Li Na's claim from last Monday been approved?": f"of {last_week(0)}",
        "我的报销进度": "王芳最近一次",
        "上周二张伟的报销单状态": "没有找到张伟上周二",
        "王小明的报销批了吗": "没有找到王小明",
    }.items():
        assert expected in demo.say(text, token=demo.tokens["wangfang"])["text"]
    status = {user: demo.say("张伟的报销单状态", token=token)["status"] for user, token in demo.tokens.items()}
    assert [user for user in status if status[user] != "refused"] == ["wangfang", "zhangwei", "lina"]


def test_a_return_is_verified_confirmed_created_and_passed_to_the_warehouse(demo, tmp_path):
    def stored(kind):
        with closing(sqlite3.connect(tmp_path / "tongshi-demo/.tongshi/demo-systems.db")) as systems:
            return systems.execute("SELECT count(*) FROM records WHERE kind = ?", [kind]).fetchone()[0]

    token = demo.tokens["zhangwei"]
    assert "already running" in tongshi("demo", cwd=tmp_path).stderr
    assert "没有符合" in demo.say("我要把上周买的电脑退了", token=token)["text"]
    asked = demo.say("我上周买的东西坏了想退货", token=token)
    assert tools_called(demo, asked, "zhangwei") == ["my_orders", "verify_purchase", "query_order", "create_return"]
    assert (asked["status"], stored("return")) == ("needs_confirmation", 0)
    demo.process.terminate()
    demo.process.wait()
    with serving("demo", "--port", "0", cwd=tmp_path) as again:
        done = again.decide(asked["confirmations"][0], token=token)
        assert re.search(r"RT-1001，仓库将在 [\d-]+ 上门取件", done["text"])
        assert "已有退货单 RT-1001" in again.say("上周那单给我退了吧", token=token)["text"]
        for text in ["I'd like to send something back", "1", "yes"]:
            reply = again.say(text, token=demo.tokens["liuyang"], conversation="c")
        assert "RT-1002" in reply["text"]
    assert (stored("return"), stored("notice")) == (2, 2)


def test_policies_are_answered_in_both_languages_within_rights(demo):
    for user, text, document in [
        ("zhangwei", "退货政策是什么", "商城退货政策.md"),
        ("zhangwei", "出差住宿标准是多少", "报销制度.md"),
        ("zhangwei", "How many days of annual leave do I get?", "en/handbook.md"),
        ("chenjing", "高级职级的月薪范围", "hr/salary/薪酬等级.md"),
        ("zhangwei", "高级职级的月薪范围", None),
        ("visitor", "What is the guest Wi-Fi?", "public/访客须知.md"),
        ("visitor", "婚假有几天", None),
    ]:
        citations = demo.say(text, token=demo.tokens[user])["citations"]
        assert (citations[0]["document"] if citations else None) == document, text


def test_the_demo_leaves_another_workspace_alone(tmp_path):
    (tmp_path / "tongshi.yaml").touch()
    assert "new folder" in tongshi("demo", "-w", str(tmp_path)).stderr
    assert [file.name for file in tmp_path.iterdir()] == ["tongshi.yaml"]
