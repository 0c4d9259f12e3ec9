"""The fictional company's people, and the records that each day adds, so that "last Wednesday" always has some."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from tongshi.jsontext import Json


@dataclass(frozen=True)
class Employee:
    id: str
    name: str
    name_en: str
    department: str
    manager: str
    about: str
    claims_on: tuple[int, ...]  # weekdays, Monday being 0

    @property
    def introduction(self) -> str:
        return f"{self.name} {self.name_en}, {self.about}"

    def record(self, number: int) -> Json:
        public = {key: getattr(self, key) for key in ("id", "name", "name_en", "department", "manager")}
        # No such region code or number range is in use.
        private = {"phone": f"1000000{number:04}", "id_card": f"99010119900101{number:04}"}
        return public | private | {"leave_days_left": 5 + number}


STAFF = [
    Employee("wangfang", "王芳", "Wang Fang", "财务部", "zhaomin", "finance: sees everyone's expenses", (0, 3)),
    Employee("zhangwei", "张伟", "Zhang Wei", "销售部", "lina", "sales: sees his own", (2, 4)),
    Employee("lina", "李娜", "Li Na", "销售部", "zhaomin", "his manager: approves his leave", (0, 2)),
    Employee("liuyang", "刘洋", "Liu Yang", "研发部", "zhaomin", "engineering: is refused his expenses", (1, 4)),
    Employee("chenjing", "陈静", "Chen Jing", "人事部", "zhaomin", "HR: may read the salary bands", (1, 3)),
    Employee("zhaomin", "赵敏", "Zhao Min", "信息部", "", "an admin", (3,)),
]
EXPENSES = [
    ("差旅费", "travel", 1280),
    ("交通费", "taxi", 86),
    ("招待费", "client meal", 640),
    ("办公用品", "supplies", 215),
]
_PRODUCTS = [
    ("蓝牙耳机", "headphones", 399),
    ("机械键盘", "keyboard", 529),
    ("保温杯", "flask", 129),
    ("台灯", "desk lamp", 199),
]
_DAYS_WITH_MANAGER, _DAYS_WITH_FINANCE = 3, 14


def approval(approval_id: str, claimant: Employee, age: int) -> Json:
    approver = next(person for person in STAFF if person.id == (claimant.manager or "lina"))
    if age < _DAYS_WITH_MANAGER:
        stage, stage_en = f"正在等待{approver.name}审批", f"is waiting for {approver.name_en} to approve it"
    elif age < _DAYS_WITH_FINANCE:
        stage = f"已由{approver.name}审批通过，正在等待财务复核"
        stage_en = f"was approved by {approver.name_en} and is waiting for finance"
    else:
        stage, stage_en = "已审批通过并打款", "was approved and has been paid"
    return {"id": approval_id, "employee": claimant.id, "stage": stage, "stage_en": stage_en}


def records_of(day: date, today: date) -> Iterator[tuple[str, Json]]:
    """The kind and content of each record made on a day: claims on set weekdays, and one order a person a week."""
    week = day.toordinal() // 7
    for number, person in enumerate(STAFF, 1):
        if day.weekday() in person.claims_on:
            kind, kind_en, amount = EXPENSES[(day.toordinal() + number) % len(EXPENSES)]
            suffix = f"{day:%Y%m%d}-{number:03}"
            yield "approval", approval(f"AP-{suffix}", person, (today - day).days)
            claim = {"id": f"EXP-{suffix}", "employee": person.id, "date": str(day), "approval": f"AP-{suffix}"}
            yield "claim", claim | {"kind": kind, "kind_en": kind_en, "amount": amount + 10 * number}
        if day.weekday() == number % 5:
            product, product_en, price = _PRODUCTS[(week + number) % len(_PRODUCTS)]
            order = {"id": f"A-{week % 1000:03}{number}", "buyer": person.id, "date": str(day), "status": "delivered"}
            yield "order", order | {"product": product, "product_en": product_en, "amount": price}


def working_days_after(day: date, count: int) -> date:
    while count:
        day += timedelta(1)
        count -= day.weekday() < 5
    return day
