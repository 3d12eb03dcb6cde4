"""The report and the live view, in a headless Chromium that can resolve no name."""

import http.client
import re

import pytest
from conftest import wait_for
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = "/usr/bin/chromium"
    for word in ["--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1200,900", "--no-proxy-server",
                 "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]:
        options.add_argument(word)
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as driver:
        yield driver


def visit(browser, address):
    browser.get(str(address) if "://" in str(address) else address.as_uri())
    assert browser.get_log("browser") == []
    return lambda selector: browser.find_elements(By.CSS_SELECTOR, selector)


def test_the_slider_replays_a_deadlock(weft, browser):
    weft("run", weft.example("deadlock/ring-four-flows.yaml"), "--out", "out")
    find = visit(browser, weft.folder / "out/report.html")
    assert len(find("#topology .locked")) == 4 and "deadlocked at" in find("#statement")[0].text
    assert "XOFF" in find("main")[0].text and find("#pauses rect")
    find("input")[0].send_keys(Keys.HOME)
    assert not find("#topology .locked") and len(find("#topology .free")) == 24
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_a_large_fabric_is_drawn_whole_in_light_and_dark(weft, browser):
    weft.run("--out", "out", topology={"fat_tree": {"k": 16}}, traffic=[{"pattern": "permutation", "size": "200kB"}])
    find = visit(browser, weft.folder / "out/report.html")
    assert len(find("#topology rect")) == 1024 + 320 and "Flows completed within" in find("main")[0].text
    shades = []
    for scheme in "light", "dark":
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        shades.append(int(re.search(r"\d+", find("body")[0].value_of_css_property("background-color")).group()))
    assert shades[0] > 200 > 50 > shades[1]


def test_names_stay_text_and_a_report_can_be_made_again(weft, browser):
    name = "</script><script>document.title='run'</script><b>"
    lab = weft.write(variants={name: {}, "=1+1": {}}, traffic=[{"from": "h1", "to": "h3", "size": "1MB"}])
    weft("run", lab, "--set", f'name="{name}"', "--out", "out")
    (weft.folder / "out/report.html").unlink()
    weft("report", "out")
    find = visit(browser, weft.folder / "out/report.html")
    assert find("h1")[0].text.startswith(name) and not find("b")
    weft("compare", lab, "--out", "study")
    find = visit(browser, weft.folder / "study/report.html")
    assert len(find("figure")[0].find_elements(By.CSS_SELECTOR, "rect")) == 2 and not find("b")


def test_the_live_view_follows_the_lab_and_only_reads(weft, browser):
    weft("up", "--paused", weft.write(traffic=[{"from": "h1", "to": "h3", "size": "409600"}]))
    with weft.start("serve", "--listen", "0") as server:
        address = re.match(r"http://(127\.0\.0\.1:\d+)/", server.stdout.readline()).group(1)

        def ask(method, path, **headers):
            connection = http.client.HTTPConnection(address)
            connection.request(method, path, headers=headers)
            return connection.getresponse()

        visit(browser, f"http://{address}/")
        weft("step", "1ms")
        wait_for(lambda: "1 of 1 flows completed" in browser.execute_script("return document.body.innerText"), "news")
        metrics = ask("GET", "/metrics").read().decode()
        assert 'weft_port_tx_data_packets_total{node="h1",port="1",peer="leaf1"} 100\n' in metrics
        assert [ask("POST", "/").status, ask("GET", "/lab.yaml").status, ask("GET", "/", Host="a.example").status] == [
            405, 404, 403]
        browser.get("about:blank")
