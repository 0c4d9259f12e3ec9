"""How often a quoted answer cites the right article, and how often it rightly says nothing.

python -m benchmarks.quotes FOLDER_OF_STATUTES

The questions and their articles are model-written and model-labelled. They were not used to choose any setting.
"""

import asyncio
import json
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tongshi import Assistant


def outcome(question, reply):
    cited = [[citation.document, citation.section.rpartition(" > ")[2]] for citation in reply.citations]
    right = [citation in question["answers"] for citation in cited]
    verdict = "no_answer" if not cited else "right first" if right[0] else "right in three" if any(right) else "wrong"
    return "covered" if question["answers"] else "not covered", verdict


async def main(statutes):
    lines = Path(__file__).with_name("statute_questions.jsonl").read_text(encoding="utf-8").splitlines()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tongshi.yaml").touch()
        Path(folder, "knowledge").mkdir()
        for file in Path(statutes).iterdir():
            shutil.copyfile(file, Path(folder, "knowledge", file.name))
        async with Assistant.open(folder) as assistant:
            tally = Counter([outcome(q, await assistant.ask(q["text"])) for q in map(json.loads, lines)])
    for (kind, verdict), count in sorted(tally.items()):
        print(f"{kind}: {verdict}: {count}")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
