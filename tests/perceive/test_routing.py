import pytest

from tongshi.language.text import normalise
from tongshi.perceive.names import Names
from tongshi.perceive.routing import Router
from tongshi.workspace.flows import FlowSpec

FLOWS = {
    "status": {
        "examples": ["我的订单到哪了", "查一下订单状态", "where is my order"],
        "patterns": ["订单.*(状态|到哪)"],
    },
    "return": {"examples": ["这个不想要了"], "patterns": ["退货", r"\breturn\b"]},
    "password": {"examples": ["怎么重置密码", "I forgot my password"]},
}
router = Router(FlowSpec.model_validate({"name": name, "reply": "ok", **keys}) for name, keys in FLOWS.items())


@pytest.mark.parametrize(
    ("flow", "texts"),
    [
        ("status", "订单Ａ-1到哪了|请问我的订单呢|Where is my order A-1?|我的订单怎么还没到，什么状态"),
        ("return", "我要退货|东西不想要了，退货|灯不亮了想退货|我的耳机能退货吗|It does not work, I want to return it"),
        ("password", "请问怎么重置密码|forgot my password"),
        (None, "退货政策是什么|我不想退货了|不退货了|退货就不用了|别退货|怎么退货|拆封了还能退货吗|多少天内可以退货"),
        (
            None,
            "What is the return policy?|I don't want to return it|今天天气怎么样|where is my manager|我的工资到哪了",
        ),
        (None, "查下订单状态，再把耳机退货|我要退货，顺便查下天气"),
    ],
)
def test_routing(flow, texts):
    routed = {text: (r := router.route(normalise(text)).flow) and r.name for text in texts.split("|")}
    assert routed == dict.fromkeys(routed, flow)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("查下张伟提交的", "张伟"),
        ("has ZHANG WEI been paid", "张伟"),
        ("查下张伟明的报销", "张伟明"),
        ("王小明的报销单", "王小明"),
        ("Check Bob's claim", "Bob"),
        ("What's my weight", None),
        ("高铁票报销批了吗", None),
        ("高铁票的报销", None),
        ("报销批了吗,谢谢", None),
        ("张伟让我问问他的报销", "张伟"),
        ("查下周杰的报销状态", "周杰"),
        ("小李的报销呢", "小李"),
        ("我老板的报销", "老板"),
        ("status of bob's claim", "bob"),
        ("我的报销张伟批了没", None),
        ("王小明批了张伟的报销吗", "张伟"),
        ("张伟和王小明的报销", "张伟 王小明"),
    ],
)
def test_names(text, name):
    assert Names({"张伟": "张伟", "zhang wei": "张伟", "wei": "张伟"}).find(text) == (name or "").split()
