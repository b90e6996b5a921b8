"""The `ingot_stream` fixture and `--ingot-sanitize`. Installing the package registers this."""

import warnings
import weakref
from collections.abc import Generator, Iterator
from pathlib import Path

import pytest

from . import _core
from ._core import Device, Finding, Stream
from .errors import Error


class SanitizerWarning(UserWarning):
    """A finding that does not fail its test."""


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ingot")
    group.addoption(
        "--ingot-sanitize",
        action="store_true",
        help="fail tests whose Metal kernels race or access bad memory on the CPU",
    )
    group.addoption("--ingot-suppressions", metavar="FILE", help="findings to leave out")
    group.addoption("--ingot-sarif", metavar="FILE", help="write the findings here too, as SARIF")
    group.addoption(
        "--ingot-device",
        action="append",
        metavar="NAME",
        help="a device for ingot_stream, such as cpu or gpu:1; by default each one present",
    )


class _Sanitizer:
    """Checks every CPU stream, whether a fixture, a test or `metal_kernel` made it."""

    def __init__(self, suppressions: Path | None, sarif: Path | None) -> None:
        self._sarif = sarif
        self._findings: list[Finding] = []
        self._streams: weakref.WeakSet[Stream] = weakref.WeakSet()
        # Kept until they are asked, since a stream's findings go with it.
        self._unasked: list[Stream] = []
        _core._watch_streams(self._watch, suppressions)

    def _watch(self, stream: Stream) -> None:
        self._streams.add(stream)
        self._unasked.append(stream)

    def _check_after(self) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            # A finding also outranks a skip, or a failure that it may have caused.
            self._report()

    def _report(self) -> None:
        findings = [each for stream in list(self._streams) for each in stream.take_findings()]
        self._unasked.clear()
        self._findings += findings
        for finding in findings:
            if finding.is_warning:
                warnings.warn(str(finding), SanitizerWarning, stacklevel=1)
        if errors := [str(finding) for finding in findings if not finding.is_warning]:
            pytest.fail("\n".join(errors), pytrace=False)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, object, object]:
        return (yield from self._check_after())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, object, object]:
        return (yield from self._check_after())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, object, object]:
        return (yield from self._check_after())

    def pytest_unconfigure(self) -> None:
        _core._watch_streams(None)
        if self._sarif:
            self._sarif.write_text(_core.findings_to_sarif(self._findings), encoding="utf-8")


def pytest_configure(config: pytest.Config) -> None:
    try:
        for name in config.getoption("--ingot-device") or ():
            Device.from_name(name)
        if config.getoption("--ingot-sanitize"):
            files = map(config.getoption, ("--ingot-suppressions", "--ingot-sarif"))
            suppressions, sarif = (Path(file).resolve() if file else None for file in files)
            Device.cpu().new_stream(sanitize=True, suppressions=suppressions)
            config.pluginmanager.register(_Sanitizer(suppressions, sarif))
    except Error as error:
        raise pytest.UsageError(str(error)) from None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "ingot_device" in metafunc.fixturenames:
        chosen = metafunc.config.getoption("--ingot-device")
        names = chosen or [device.name for device in Device.all()]
        metafunc.parametrize("ingot_device", names, indirect=True, scope="session")


@pytest.fixture(scope="session")
def ingot_device(request: pytest.FixtureRequest) -> Device:
    """Each device present, in turn."""
    return Device.from_name(request.param)


@pytest.fixture
def ingot_stream(ingot_device: Device) -> Iterator[Stream]:
    """A new stream on each device present, in turn."""
    stream = ingot_device.new_stream()
    yield stream
    stream.synchronize()
