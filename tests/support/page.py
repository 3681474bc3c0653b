"""Reads and works the web page as its user would."""

import base64
import json
import re
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from playwright.sync_api import Locator, Page, expect

from support.daemon import environment

MARKUP = "<img/src=x>"
RAYS = re.compile("/rays")
READ_PIXELS = """canvas => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let text = "";
  for (let i = 0; i < data.length; i += 8192) text += String.fromCharCode.apply(null, data.subarray(i, i + 8192));
  return [canvas.height, canvas.width, btoa(text)];
}"""

Image = NDArray[np.int64]


def pixels(canvas: Locator) -> Image:
    """Rows of red, green, blue and alpha."""
    height, width, data = canvas.evaluate(READ_PIXELS)
    return np.frombuffer(base64.b64decode(data), np.uint8).reshape(height, width, 4).astype(np.int64)


def picture(page: Page) -> Image:
    """The finest frame."""
    canvas = page.locator("#picture")
    expect(canvas).to_have_attribute("aria-busy", "false")
    expect(page.locator("#problem")).to_be_hidden()
    assert canvas.get_attribute("width") != "0", page.locator("#placeholder").text_content()
    return pixels(canvas)


def look_now(page: Page) -> None:
    """Spares the wait for the page's next poll."""
    page.evaluate("dispatchEvent(new Event('hashchange'))")


def covered(image: Image) -> NDArray[np.bool_]:
    return image[..., 3] > 0


def changed_share(a: Image, b: Image) -> float:
    return float((abs(a - b).max(axis=2) > 8).sum() / covered(a).sum())


def cells(page: Page, body: str) -> Any:
    return page.locator(f"{body} tr").evaluate_all(
        "rows => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    )


def total_shown(page: Page) -> float:
    """A column map's sum times a pixel's area."""
    return float(page.locator("#map-facts dd").last.text_content() or "")


def run_line(line: Locator, folder: Path | None = None, **settings: object) -> tuple[Any, bytes]:
    """Runs a curl line that the page shows. Returns the body that it sends, and what it prints."""
    expect(line).to_be_visible()
    text = line.text_content() or ""
    done = subprocess.run(text, shell=True, cwd=folder, env=environment(settings), capture_output=True, check=True)
    return json.loads(re.findall(r"-d '(.*)'", text)[0]), done.stdout


def run_ray_line(page: Page, **settings: object) -> tuple[Any, Any]:
    """The chosen ray, and the hits that its curl line gets."""
    body, reply = run_line(page.locator("#curl"), None, **settings)
    return body["rays"][0], json.loads(reply)["results"][0]["hits"]


def fill_dialog(page: Page, title: str, **fields: Any) -> Locator:
    """Opens a dialog, fills it in and submits it."""
    page.get_by_role("navigation").get_by_role("button", name=title).click()
    dialog = page.locator(f"#{title.lower()}")
    for name, value in fields.items():
        field = dialog.locator(f"[name={name}]")
        if name == "file":
            field.set_input_files(value)
        else:
            field.fill(value)
    dialog.get_by_role("button", name=title, exact=True).click()
    return dialog
