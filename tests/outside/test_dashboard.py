"""The dashboard and the API's page, as a user meets them."""

import math

from selenium.webdriver import ActionChains, Keys

FOXES = "(loc+ Ed road) (loc+ Fox1 road) (goE Fox1 east) (loc- Fox1 road) (loc+ Fox2 road) (goE Fox2 east)"
MARKUP = "<img src=x onerror=window.broken=1>"


def waves(steps, name="level"):
    return [{"time": step, "values": {name: math.sin(step / 5)}} for step in steps]


def doors(first="door"):
    """A lamp that is lit while a door is open, at uneven times."""
    starts = [20 * visit + visit * visit % 7 for visit in range(80)]
    return [{"time": time, "on": on} for at in starts for time, on in ((at, [first, "lamp"]), (at + 6 + at % 3, []))]


def test_the_empty_page_says_how_to_begin_and_then_follows_the_stream(page, service):
    page.driver.get(service.url)
    page.shows("#first-curl", f"curl {service.url}/v1/streams/fox/percepts")
    service.send("fox/percepts", FOXES)
    page.shows("#predictions .bar", "(loc- Fox2 road)")
    page.shows("#situations", "(loc+ Ed road)")
    service.send("fox/percepts", "(howl Fox2)")
    page.shows("#events tbody tr:first-child", "(howl Fox2)")
    assert not page.all("#empty")[0].is_displayed()


def test_a_prediction_is_explained_by_keyboard_alone(page, service):
    service.send("fox/percepts", FOXES)
    page.driver.get(service.url)
    page.find("#predictions .bar")
    page.until(lambda: press(page, Keys.TAB).get_attribute("class") == "bar")
    press(page, Keys.ENTER)
    page.shows("#why", "Fox1 ↦ Fox2")
    assert "(loc- Fox2 road)" in press(page, Keys.ESCAPE).text


def press(page, key):
    ActionChains(page.driver).send_keys(key).perform()
    return page.driver.switch_to.active_element


def test_surprises_and_alerts_are_marked(page, service):
    service.send("s", {"watches": {"odd": {"rarity_below": 0.005}}}, "PUT")
    service.send("s/percepts", "(a) (b) (c) (d) " * 400 + "(a) (d) (c)")
    page.driver.get(service.url)
    page.shows("#events tr:nth-child(2)", "(d)surprisingalert: odd")
    assert len(page.until(lambda: page.all("#accuracy polyline"))) == 2


def test_sensors_are_drawn_below_their_episodes(page, service):
    service.send("home/vectors", doors())
    page.driver.get(service.url)
    page.shows("#timeline svg", "(SWEW door lamp)")
    assert len(page.all("#timeline rect.accent")) >= 80 and len(page.all("#timeline rect.warm")) >= 40


def test_a_projection_is_drawn_against_what_then_happens(page, service):
    service.send("tank/frames", waves(range(400)))
    page.driver.get(service.url)
    page.until(lambda: vertices(page, ".band.accent") == 40)
    service.send("tank/frames", waves(range(400, 410)))
    page.until(lambda: vertices(page, ".line.warm") == 10)


def vertices(page, selector):
    return page.run("return document.querySelector(arguments[0])?.points.length", f"#projection {selector}")


def test_markup_in_any_name_stays_text(page, service):
    service.send("s", {"watches": {MARKUP: {"rarity_below": 0.005}}}, "PUT")
    service.send("s/vectors", [{**vector, "track": MARKUP} for vector in doors(MARKUP)])
    service.send(
        "s/frames", [{**frame, "track": MARKUP, "time": 2000 + frame["time"]} for frame in waves(range(60), MARKUP)]
    )
    service.send("p/percepts", [{"predicate": MARKUP, "args": [MARKUP], "track": track} for track in (1, MARKUP) * 9])
    page.driver.get(f"{service.url}/#s")
    for card in ("#timeline", "#projection"):
        page.shows(card, MARKUP)
    page.find("nav a[href='#p']").click()
    page.shows("#name", "p")
    for card in ("#predictions", "#events", "#situations"):
        page.shows(card, f'("{MARKUP}" "{MARKUP}")')
    page.find("#predictions .bar").click()
    page.shows("#why", MARKUP)
    assert not page.all("main img, dialog img") and page.run("return window.broken") is None


def test_a_dropped_table_is_previewed_and_then_learned(page, service):
    page.driver.get(service.url)
    page.find("#empty")
    drop = """const files = new DataTransfer();
        files.items.add(new File([arguments[1]], arguments[0]));
        document.dispatchEvent(new DragEvent("drop", {dataTransfer: files, cancelable: true}));"""
    page.run(drop, "My tank.csv", "Time;Level\n" + "".join(f"{step};{step % 7},5\n" for step in range(50)))
    page.shows("#upload pre", "50 observations")
    assert page.find("#upload [name=kind]").get_attribute("value") == "frames"
    page.find("#upload [name=send]").click()
    page.shows("#name", "My_tank")
    assert service.send("My_tank")["seq"] == 50


def test_a_file_that_cannot_be_read_says_why_and_makes_no_stream(page, service, tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"predicate": "a"}\n{"predicate": "b", "time": "soon"}')
    page.driver.get(service.url)
    page.find("#empty")
    page.all("#file")[0].send_keys(str(tmp_path / "bad.jsonl"))
    page.shows("#upload pre.refused", "line 2, field `time`")
    assert not page.find("#upload [name=send]").is_enabled() and not page.all("nav a")


def test_a_token_is_asked_for_until_it_is_right(page, start):
    service = start("s3cret/+=")
    service.send("fox/percepts", FOXES)
    page.driver.get(service.url)
    for token in ("wrong", "s3cret/+="):
        assert not page.all("nav a")
        page.find("#login input").send_keys(token, Keys.ENTER)
    page.shows("#predictions .bar", "(loc- Fox2 road)")
    assert "s3cret" not in page.driver.current_url


def test_it_fits_a_phone_and_follows_the_colour_scheme(page, service):
    service.send("a-stream-with-a-rather-long-name/vectors", doors("a" * 200))
    backgrounds = set()
    for scheme in ("light", "dark"):
        phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
        page.driver.get(service.url)
        page.find("#timeline svg")
        assert page.run("return document.documentElement.scrollWidth") <= 360
        backgrounds.add(page.run("return getComputedStyle(document.body).backgroundColor"))
    page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert len(backgrounds) == 2


def test_the_api_can_be_tried_from_its_page_with_no_network(page, service):
    page.driver.get(f"{service.url}/docs")
    page.find("[data-path='/healthz']").click()
    page.find(".try-out__btn").click()
    page.find(".execute").click()
    page.shows(".live-responses-table", "ok")
