"""The chat page in a real Chromium."""

import shutil
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from tests.company import write_files

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
async def visit(demo):
    program = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=30_000)
    requests, errors = [], []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])

        async def visit(user, locale="zh-CN"):
            page = await browser.new_page(locale=locale)
            page.on("request", lambda request: requests.append(request.url))
            page.on("pageerror", lambda error: errors.append(error))
            await page.goto(demo.facts["links"].get(user, demo.url))
            return page

        yield visit
        await browser.close()
    assert errors == []
    assert all(url.startswith(demo.url) for url in requests)


async def send(page, text):
    await expect(page.locator("#composer button")).to_be_enabled()
    replies = await page.locator("#log .assistant").count()
    await page.fill("#text", text)
    await page.press("#text", "Enter")
    await expect(page.locator("#log .assistant")).to_have_count(replies + 1)
    await expect(page.locator("#composer button")).to_be_enabled()


async def test_citations_cards_and_history(visit, demo):
    write_files(Path(demo.facts["workspace"]), {"knowledge/x.md": f"斑马线 {MARKUP}"})
    page = await visit("wangfang")
    await expect(page.locator("#mode")).to_contain_text("没有使用模型")
    assert "token" not in page.url
    await send(page, "婚假有几天")
    await page.get_by_text("[1] hr/休假制度.md · 第六条").click()
    await expect(page.locator("blockquote").first).to_be_visible()
    await send(page, f"我上周买的东西坏了想退货 {MARKUP}")
    await expect(page.locator(".card")).to_contain_text(MARKUP)
    await page.reload()
    await page.get_by_role("button", name="确认").click()
    await expect(page.locator("#log")).to_contain_text("已完成：通知仓库。")
    await expect(page.locator(".card button")).to_have_count(0)
    await send(page, "斑马线")
    await expect(page.locator("#log .assistant").last).to_contain_text(MARKUP)
    await expect(page.locator("img")).to_have_count(0)


async def test_signing_in_and_approving_for_somebody_else(visit, demo):
    asker, approver = await visit("zhangwei", "en"), await visit(None, "en")
    await send(asker, "I want to take two days of leave from next Monday")
    await asker.get_by_role("button", name="Confirm").click()
    await expect(asker.locator(".card")).to_contain_text("With the approver")
    await approver.fill("#token", "wrong")
    await approver.press("#token", "Enter")
    await expect(approver.get_by_role("alert")).to_contain_text("not right")
    await approver.fill("#token", demo.tokens["lina"])
    await approver.press("#token", "Enter")
    await approver.get_by_role("button", name="Approve").click()
    await expect(approver.locator("#log")).to_have_text("Done: Request annual leave.")
    await expect(asker.locator("#log")).to_contain_text("are approved, as LV-1001")
