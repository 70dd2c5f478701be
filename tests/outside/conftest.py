"""The real program on a loopback port or in its image, and headless Chromium."""

import json
import os
import shutil
import subprocess
import urllib.request

import pytest
from containers import IMAGE, TOKENS, Container, run
from selenium import webdriver
from selenium.common.exceptions import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

PORTENT = os.environ.get("BINARY", "target/debug/portent")


class Service:
    def __init__(self, folder, token):
        command = [PORTENT, "serve", "--listen", "127.0.0.1:0", "--log-format", "json", "--data-dir", folder]
        variables = {"PORTENT_TOKEN": token} if token else {}
        self.process = subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True)
        address = next(line["address"] for line in map(json.loads, self.process.stderr) if "address" in line)
        self.address, self.url = address, f"http://{address}"
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def send(self, path, body=None, method=None):
        data = body if body is None or isinstance(body, str) else json.dumps(body)
        request = urllib.request.Request(f"{self.url}/v1/streams/{path}", data and data.encode(), self.headers)
        request.method = method or request.get_method()
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)


class Page:
    def __init__(self, driver):
        self.driver = driver

    def until(self, condition):
        passing = (NoSuchElementException, StaleElementReferenceException)
        return WebDriverWait(self.driver, 30, 0.05, passing).until(lambda _: condition())

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector):
        return self.until(lambda: next((found for found in self.all(selector) if found.is_displayed()), None))

    def shows(self, selector, text):
        return self.until(lambda: any(text in found.text for found in self.all(selector)))

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)


@pytest.fixture
def start(tmp_path):
    services = []

    def start(token=None):
        services.append(Service(tmp_path / f"data{len(services)}", token))
        return services[-1]

    yield start
    for service in services:
        service.process.kill()
        service.process.communicate()


@pytest.fixture
def service(start):
    return start()


@pytest.fixture(scope="session")
def image():
    # Fails here if it is missing, before Docker would look for it elsewhere.
    run("docker", "image", "inspect", IMAGE)
    return IMAGE


@pytest.fixture(scope="session")
def secrets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrets")
    folder.chmod(0o755)
    for name, token in TOKENS.items():
        (folder / name).write_text(token + "\n")
        (folder / name).chmod(0o644)
    return folder


@pytest.fixture
def contain(image):
    names = []

    def contain(*options, command=()):
        names.append(run("docker", "create", "--publish=127.0.0.1::7470", *options, image, *command))
        run("docker", "start", names[-1])
        return Container(names[-1])

    yield contain
    for name in reversed(names):
        run("docker", "rm", "--force", "--volumes", name)


@pytest.fixture(scope="session")
def driver():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "disable-background-networking"):
        options.add_argument(f"--{flag}")
    # No name resolves, so a page that needs anything from elsewhere fails here.
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_argument("--no-proxy-server")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def page(driver, service):
    driver.set_window_size(1400, 1000)
    yield Page(driver)
    driver.get("about:blank")
    faults = [entry for entry in driver.get_log("browser") if entry["source"] != "network"]
    assert not faults
