"""The page's uploads: each file afresh, nothing overwritten unknowingly, and the truth about a cancel."""

import os
import re

import pytest
from playwright.sync_api import expect

from support.daemon import wait_until
from support.page import MARKUP, RAYS, cells, fill_dialog

TABLE = "x,y,z,r\n1,2,3,4\n"


@pytest.fixture(autouse=True)
def no_pictures(page):
    """Refusing their requests spares the processor."""
    page.route(RAYS, lambda route: route.abort())


def file_of(name, text):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": text.encode()}


def stored(daemon, name):
    return daemon.api.call("GET", f"/v1/sets/{name}/spheres")["spheres"]


def close_receipt(page):
    page.get_by_role("button", name="Done").click()


def hold_write(page, name, text):
    """Submits a file, and returns the dialog and the request, which has not left yet."""
    held = []
    page.route(re.compile(f"/v1/sets/{name}$"), lambda route: held.append(route), times=1)
    dialog = fill_dialog(page, "Upload", file=file_of(f"{name}.csv", text))
    return dialog, wait_until(lambda: page.title() and held, "the write")[0]  # Calling the page delivers its events.


def test_files_upload_and_replace_only_with_consent(page, daemon):
    page.goto(daemon.url)
    fill_dialog(page, "Upload", file=file_of("my bed.csv", "\ufeffRun 3\r\nX;Y;Z;Diameter\r\n1,5;2;3;1\r\n"))
    expect(page.locator("#receipt-title")).to_have_text("Loaded 1 sphere into my-bed, after skipping 1 title line.")
    close_receipt(page)
    assert cells(page, "#first-rows")[1] == ["0", "1.5", "2", "3", "0.5", "1", "1"]

    page.once("dialog", lambda question: question.dismiss())
    with page.expect_event("dialog"):
        dialog = fill_dialog(page, "Upload", file=file_of("my bed.JSON", '{"spheres":[[0,0,0,1],[1,1,1,1]]}'))
    expect(dialog.get_by_role("button", name="Upload", exact=True)).to_be_enabled()
    assert stored(daemon, "my-bed") == [[1.5, 2, 3, 0.5]]
    page.once("dialog", lambda question: question.accept())
    dialog.get_by_role("button", name="Upload", exact=True).click()
    expect(page.locator("#facts")).to_contain_text("-1 to 2")
    expect(page.locator("#notice")).to_have_text("Loaded 2 spheres into my-bed.")


def test_a_set_that_appears_or_changes_meanwhile_is_not_overwritten(page, daemon):
    page.goto(daemon.url)
    page.on("dialog", lambda question: question.accept())
    for theirs in ([[7, 7, 7, 7]], [[8, 8, 8, 8]]):
        dialog, write = hold_write(page, "contested", TABLE)
        daemon.api.put("contested", theirs)
        write.continue_()
        expect(dialog.get_by_role("alert")).to_contain_text("nothing was written")
        assert stored(daemon, "contested") == theirs
        dialog.get_by_role("button", name="Cancel").click()


def test_each_file_starts_afresh(page, daemon):
    page.goto(daemon.url)
    fill_dialog(page, "Upload", file=file_of("atoms", "C 0.5 1 2 3\n"), columns="_, r, x, y, z", period="4 4 0")
    close_receipt(page)
    expect(page.locator("#facts")).to_contain_text("4, 4, 0")
    stars = {"file": file_of("stars", "1 2 3\n1 2 5\n"), "neighbours": "1", "period": "9 0 0 4 9 0 0 0 0"}
    fill_dialog(page, "Upload", **stars)
    close_receipt(page)
    expect(page.locator("#facts")).to_contain_text("4, 9, 0")
    assert stored(daemon, "stars") == [[1, 2, 3, 2], [1, 2, 5, 2]]
    fill_dialog(page, "Upload", file=file_of("plain", "1 2 3 4\n"))
    close_receipt(page)
    assert stored(daemon, "plain") == [[1, 2, 3, 4]]
    assert daemon.api.call("GET", "/v1/sets/plain")["period"] is None

    dialog = fill_dialog(page, "Upload", file=file_of("wrong", TABLE), columns="x,y", period="9,9,9", radius="1")
    expect(dialog.get_by_role("alert")).to_be_visible()
    dialog.get_by_label("File").set_input_files(file_of("next.csv", TABLE))
    typed = dialog.locator("input:not([type=file])").evaluate_all("inputs => inputs.map((input) => input.value)")
    assert [value for value in typed if value] == ["next"]


def test_headers_pick_columns_and_channels_and_a_doubt_is_shown(page, daemon):
    page.goto(daemon.url)
    halos = "Pos X,y,z,Rvir,Mass\n" + "".join(f"{row},2,3,500,1e12\n" for row in range(9))
    fields = {"columns": "x:Pos X, r:Rvir", "channels": "mass", "radius_factor": "0,001"}
    fill_dialog(page, "Upload", file=file_of("halos.csv", halos), **fields)
    close_receipt(page)
    header, *rows = cells(page, "#first-rows")
    assert (header[-1], len(rows), rows[4]) == ("mass", 5, ["4", "4", "2", "3", "0.5", "1", "1", "1000000000000"])

    doubtful = "1 0.5 0.25 0.75\n2 0.25 0.5 0.125\n3 0.75 0.125 0.5\n4 0.125 0.75 0.25\n"
    dialog = fill_dialog(page, "Upload", file=file_of("doubtful.txt", doubtful))
    expect(dialog.get_by_role("alert")).to_contain_text("may start with x or with an id")


def test_a_typed_radius_serves_only_a_file_without_and_numbers_are_read_as_typed(page, daemon):
    page.goto(daemon.url)
    for name, text, radius in (("own", TABLE, 4), ("headed", "x,y,z\n1,2,3\n", 0.5), ("bare", "1 2 3\n", 0.5)):
        fill_dialog(page, "Upload", file=file_of(name, text), radius="0,5", period="9,5 10 0")
        expect(page.locator("#receipt")).to_be_visible()
        expect(page.locator("#receipt-remark")).to_be_visible(visible=name == "own")
        close_receipt(page)
        assert stored(daemon, name) == [[1, 2, 3, radius]]
    assert daemon.api.call("GET", "/v1/sets/bare")["period"] == [9.5, 10, 0]

    for title, fields, complaint in (
        ("Upload", {"file": file_of("unread", f"{TABLE}1,2,3,-4\n"), "radius": "1"}, "line 3"),
        ("Upload", {"file": file_of("unsure", "1 2 3\n"), "radius": "1,500"}, "may be 1.500 or 1500"),
        ("Generate", {"least": "0,0,1"}, 'Least radius needs a number, not "0,0,1"'),
    ):
        dialog = fill_dialog(page, title, **fields)
        expect(dialog.get_by_role("alert")).to_contain_text(complaint)
        dialog.get_by_role("button", name="Cancel").click()
    fill_dialog(page, "Generate", name="typed", count="1,000", least="0,25", greatest=".25")
    expect(page.locator("#notice")).to_have_text("Loaded 1,000 spheres into typed.")
    assert stored(daemon, "typed")[0][3] == 0.25


def test_a_file_without_spheres_says_so_and_a_mended_one_keeps_its_settings(page, daemon):
    daemon.api.put("kept", [[1, 2, 3, 4]])
    page.goto(daemon.url)
    page.on("dialog", lambda question: question.dismiss())
    for name, text, start in (
        ("kept.csv", "Run 1 2 3\nx,y,z,r\n,,,\n# 1 2 3 4\n", "There are no spheres"),
        ("kept.json", '{"spheres": [ ]}', "There are no spheres"),
        ("kept.txt", f"{TABLE}# The end\n", "Replace"),
    ):
        with page.expect_event("dialog") as question:
            dialog = fill_dialog(page, "Upload", file=file_of(name, text))
        assert question.value.message.startswith(start)
        dialog.get_by_role("button", name="Cancel").click()
    assert stored(daemon, "kept") == [[1, 2, 3, 4]]

    fill_dialog(page, "Upload", file=file_of("bed.csv", "x,y,z,?radius=\n1,2,3,4\n"), name="mended", period="9 9 9")
    alert = dialog.get_by_role("alert")
    expect(alert).to_contain_text('"id,x,y,z,r" in the field Columns')
    expect(alert).to_contain_text('"x,y,z,?radius="')
    assert not re.search(r"URL|curl|\?columns", alert.text_content())
    dialog.get_by_label("File").set_input_files(file_of("bed.csv", "x,y,z,r\n1,2,3,four\n"))
    expect(dialog.get_by_label("Period")).to_have_value("9 9 9")
    dialog.get_by_role("button", name="Cancel").click()
    fill_dialog(page, "Upload", file=file_of("bed.csv", TABLE))
    close_receipt(page)
    assert daemon.api.call("GET", "/v1/sets/mended")["period"] == [9, 9, 9]


def test_cancel_aborts_a_write_that_is_being_sent(page, daemon):
    page.goto(daemon.url)
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 100_000}
    network.send("Network.emulateNetworkConditions", slow)
    dialog = fill_dialog(page, "Upload", file=file_of("long.txt", "1 2 3 4\n" * 500_000))
    expect(dialog.locator(".progress")).to_have_text(re.compile("Sending: [1-9]"))
    with page.expect_event("requestfailed", lambda request: request.method == "PUT"):
        page.keyboard.press("Escape")
    expect(page.locator("#notice")).to_have_text("Cancelled the write of long.")
    assert daemon.api.send("GET", "/v1/sets/long").status == 404


def test_a_cancel_that_comes_too_late_says_so(page, daemon):
    """First the browser knows that all has left. Then it does not, yet the daemon has the file."""
    page.add_init_script("""
      const { open } = XMLHttpRequest.prototype;
      XMLHttpRequest.prototype.open = function (...request) {
        XMLHttpRequest.prototype.open = open;
        this.upload.addEventListener("load", () => document.querySelector("#upload [name=cancel]").click());
        this.addEventListener("load", (event) => {
          event.stopImmediatePropagation();
          window.deliver = () => this.dispatchEvent(new Event("load"));
        }, { once: true });
        open.apply(this, request);
      };""")
    page.goto(daemon.url)
    fill_dialog(page, "Upload", file=file_of("late.csv", TABLE))
    expect(page.locator("#notice")).to_contain_text("Too late to cancel")
    wait_until(lambda: page.evaluate("Boolean(window.deliver)"), "the reply")
    page.evaluate("deliver()")
    expect(page.locator("#notice")).to_contain_text("the write went through. Loaded 1 sphere into late.")
    close_receipt(page)

    dialog, _ = hold_write(page, "later", TABLE)
    dialog.get_by_role("button", name="Cancel").click()
    expect(page.locator("#notice")).to_contain_text("Cancelled")
    daemon.api.put("later", [[1, 2, 3, 4]])
    expect(page.locator("#notice")).to_contain_text("later has changed after all")


def test_a_refusal_shows_the_users_text_as_text_and_an_edited_file_is_noticed(page, daemon, tmp_path):
    page.goto(daemon.url)
    table = tmp_path / "bad.csv"
    table.write_text(f"{TABLE}1,{MARKUP},3,4\n")
    dialog = fill_dialog(page, "Upload", file=table)
    expect(dialog.get_by_role("alert")).to_contain_text("line 3")
    expect(dialog.get_by_role("alert")).to_contain_text(MARKUP)
    expect(dialog.locator("img")).to_have_count(0)

    table.write_text(TABLE)
    os.utime(table, (0, 0))
    dialog.get_by_role("button", name="Upload", exact=True).click()
    expect(dialog.get_by_role("alert")).to_contain_text("Choose it again")
