"""Whatever a job writes is text in the page, and takes bounded room."""

from selenium.webdriver import Keys

from harness import wait_until
from harness.tiers import long

MOST_CHARACTERS = 128 * 1024 + 2000

# What is written, and what is shown.
LINES = [
    (b"<script>alert(1)</script><img src=x>", "<script>alert(1)</script><img src=x>"),
    (b"\x1b[1;31mred\x1b(B\x1b[0m \x1b[2J\x1b]0;title\x07plain", "red plain"),
    (b"\x1b]8;;http://example.org\x1b\\link\x1b]8;;\x1b\\", "link"),
    (b"\x1b]never closed", "␛]never closed"),
    (b" 10%|#  |\r 50%|## |\r100%|###|\r", "100%|###|"),
    (b"1/9\x08\x08\x089/9", "9/9"),
    (b"outer 0\ninner 0\x1b[A\router 1\n\rinner 1", "outer 1\ninner 1"),
    (b"nul\x00 bad\xff \xe2\x80\xaeturned", "nul␀ bad\ufffd \ufffdturned"),
    ("größe\t計算".encode(), "größe\t計算"),
]
WRITTEN = b"".join(written + b"\n" for written, _ in LINES)
SHOWN = "".join(shown + "\n" for _, shown in LINES)


def test_markup_escapes_and_progress_bars_stay_text_however_they_are_cut(page, cluster, amy):
    (cluster.work / "text").write_bytes(WRITTEN)
    gate = cluster.gate()
    cluster.submit_shell(f"cat text; {gate.wait}; echo later", user=amy)
    page.sign_in(cluster, amy)
    page.click("#mine .link")
    page.expect("#output, #output-note", ["Following", SHOWN])
    assert page.read("#output", "childElementCount") == [0]
    gate.open()
    page.expect("#output, #output-note", ["Ended", SHOWN + "later\n"])

    byte_by_byte = """const { Transcript } = await import("./transcript.js"), transcript = new Transcript();
        for (const byte of arguments[0]) transcript.add(Uint8Array.of(byte));
        return transcript.text;"""
    assert page.browser.execute_script(byte_by_byte, list(WRITTEN)) == SHOWN


@long
def test_of_huge_and_binary_output_only_the_end_is_fetched_and_kept(page, cluster, amy):
    gate = cluster.gate()
    flood = "head -c 50M /dev/urandom; head -c 50M /dev/zero | tr '\\0' x"
    script = f"truncate -s 20G out; printf '\\nfirst\\n'; {gate.wait}; {flood}; echo last"
    job = cluster.submit_shell(f"({script}) >>out", "--output", "out", user=amy)
    wait_until(lambda: (out := cluster.work / "out").exists() and out.stat().st_size > 20 << 30, "the file to be huge")
    page.sign_in(cluster, amy)
    count_bytes = """const { Transcript } = await import("./transcript.js"), { add } = Transcript.prototype;
        window.fetched = 0;
        Transcript.prototype.add = function (bytes) { fetched += bytes.length; add.call(this, bytes); };"""
    page.browser.execute_script(count_bytes)
    page.click("#mine .link")
    page.expect_part("#output", "␀\nfirst\n")
    gate.open()
    page.expect("#output-note", [f"Ended · This is the end; allot logs {job} prints it all"])
    (text,) = page.read("#output")
    assert text.endswith("xxxlast\n") and len(text) <= MOST_CHARACTERS
    assert page.browser.execute_script("return fetched") < 50 << 20


@long
def test_it_stands_still_for_a_reader_and_goes_on_after_a_restart(page, cluster, amy):
    first, second = cluster.gate(), cluster.gate()
    script = f"seq 100; echo wrong >&2; {first.wait}; echo more; {second.wait}; echo most"
    cluster.submit_shell(script, "--error", "errors", user=amy)
    numbers = "".join(f"{number}\n" for number in range(1, 101))
    page.allow(503)
    page.expected_errors.append("net::ERR_INCOMPLETE_CHUNKED_ENCODING")
    page.sign_in(cluster, amy)
    page.choose("#mine .link")
    page.expect("#output", [numbers])
    page.tab_to("#output")
    page.press(Keys.HOME)
    wait_until(lambda: page.read("#output", "scrollTop") == [0], "it to scroll back")
    first.open()
    page.expect("#output, #output-note", ["Paused while you read", numbers])
    page.press(Keys.END)
    page.expect("#output", [numbers + "more\n"])

    cluster.kill(cluster.master_pid())
    page.expect_part("#output-message", "Trying again")
    second.open()
    cluster.up()
    page.expect("#output, #output-note", ["Ended", numbers + "more\nmost\n"])
    page.tab_to("#streams input")
    page.press(Keys.ARROW_RIGHT)
    page.expect("#output", ["wrong\n"])
