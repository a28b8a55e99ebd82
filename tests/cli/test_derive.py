import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
from scipy import stats

from symbayes.cli import main
from symbayes.cli.report import json_text
from symbayes.cli.spelling import spelled
from symbayes.outcome import Outcome

SENSORS = "theta ~ Beta(1, 1)\ny ~ Binomial(n, theta)\n"
COMMAND = [sys.executable, "-m", "symbayes"]


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_json_has_an_object_for_each_query_and_error(symbayes, tmp_path):
    queries = "derive theta | y\ncheck E[theta | y] = (1 + y)/(2 + n)\nderive (\ngiven n = 100, y = 2\n"
    (tmp_path / "a.bayes").write_text(SENSORS + queries + "derive equal_tail(theta | y, level=0.95)\n")
    (tmp_path / "b.md").write_text("# One\n\n```bayes\nderive 1/4\n```\n")
    result = symbayes("derive", "a.bayes", "--json", "missing.bayes", "b.md")
    posterior, claim, broken, interval, missing, quarter = objects(result)
    assert (posterior["file"], posterior["line"], posterior["family"]) == ("a.bayes", 3, "Beta")
    assert posterior["latex"] and set(posterior["steps"][0]) == {"latex", "reason"}
    assert claim["verdict"] == "proved"
    assert broken["line"] == 5 and "never closed" in broken["error"]
    assert interval["value"] == pytest.approx(stats.beta(3, 99).interval(0.95), rel=1e-10)
    assert missing == {"file": "missing.bayes", "line": 1, "error": "there is no such file"}
    assert (quarter["file"], quarter["line"], quarter["value"]) == ("b.md", 4, 0.25)
    assert result.returncode == 2


def test_an_infinite_end_is_valid_json():
    text = json_text("a", Outcome(1, "derive", value=[float("-inf"), float("inf")]))
    assert json.loads(text, parse_constant=pytest.fail)["value"] == [float("-inf"), float("inf")]


def test_errors_show_their_place_and_all_come_in_one_run(symbayes):
    result = symbayes("derive", "-e", "derive 1 + )", "-e", "derive 2/3", "derive (1", "--digits", "7")
    first, excerpt, caret, second, *_ = result.stderr.splitlines()
    assert first.startswith("-e:1:12: ") and second.startswith("-e:3:8: ")
    assert excerpt[caret.index("^")] == ")"
    assert "0.6666667" in result.stdout
    assert result.returncode == 2


def test_check_gives_verdicts_and_a_count(symbayes, tmp_path):
    claims = "derive theta | y\ncheck E[theta] = 1/2\ncheck E[theta | y] = y/n\nrefute E[theta] = 1/3\n"
    (tmp_path / "a.bayes").write_text(SENSORS + claims)
    result = symbayes("check", "a.bayes")
    proved, refuted, expected, count = result.stdout.splitlines()
    assert proved.startswith("a.bayes:4: proved") and refuted.startswith("a.bayes:5: refuted: ")
    assert expected.startswith("a.bayes:6: refuted") and "as `refute` expects" in expected
    assert count == "3 claims: 1 proved, 2 refuted; 1 not as expected"
    assert result.returncode == 1


def test_latex_from_standard_input_with_notation_options(symbayes):
    result = symbayes("derive", "-", "--latex", "--density", "f", stdin=SENSORS + "derive theta | y")
    assert r"f(\theta \mid y)" in result.stdout and r"\propto" in result.stdout
    assert result.returncode == 0


def test_an_ascii_terminal_and_a_folder_full_of_modules(symbayes, tmp_path):
    for name in ("sympy", "pickle", "random", "argparse"):
        (tmp_path / f"{name}.py").write_text("open('ran', 'w')")
    result = symbayes("derive", "-e", SENSORS + "derive theta | y", PYTHONIOENCODING="ascii")
    assert "theta" in result.stdout and "propto" in result.stdout and "\\u" not in result.stdout
    assert result.returncode == 0 and not (tmp_path / "ran").exists()


def test_spelling_keeps_the_meaning():
    assert spelled("σ₀² λ⁻¹ ≤ Γ") == "sigma_0^2 lambda^(-1) <= Gamma"


def test_the_parent_imports_nothing_heavy(tmp_path):
    (tmp_path / "a.md").write_text("# One\n\n```bayes\nderive 1/4\n```\n")
    script = (
        "import sys; from symbayes.cli import main\n"
        "assert main(['derive', 'a.md']) == main(['build', 'a.md', '--to', 'tex,moodle,qti', '--variants', '2']) == 0\n"
        "assert not {'sympy', 'mpmath', 'lark', 'jinja2', 'markdown_it'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["derive"], "name a file"),
        (["derive", "a", "--digits", "0"], "limit of 15"),
        (["derive", "a", "--timeout", "nan"], "limit"),
        (["build", "a", "--variants", "1000000"], "limit of 2000"),
        (["build", "a", "--to", "tex,mooddle"], "did you mean moodle"),
    ],
)
def test_bad_options(words, cause, capsys):
    with pytest.raises(SystemExit) as stop:
        main(words)
    assert stop.value.code == 2 and cause in capsys.readouterr().err


@pytest.fixture
def busy(tmp_path):
    """A command in the middle of a long script, and its workers."""
    (tmp_path / "long.bayes").write_text("".join(f"theta ~ Beta({k}, 2)\nderive Var[theta]\n" for k in range(1, 20000)))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    heed_interrupts = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen([*COMMAND, "derive", "long.bayes"], cwd=tmp_path, preexec_fn=heed_interrupts, **pipes) as run:
        assert run.stdout.readline()
        workers = psutil.Process(run.pid).children()
        assert workers
        yield run, workers
        run.kill()


def assert_gone(workers):
    for _ in range(200):
        _, alive = psutil.wait_procs(workers, timeout=0.1)
        if all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive):
            return
    pytest.fail("a worker outlived the command")


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize(("ending", "status"), [("SIGINT", 130), ("SIGKILL", -9), ("closed pipe", 141)])
def test_however_the_command_ends_no_process_stays(busy, ending, status):
    run, workers = busy
    if ending == "closed pipe":
        run.stdout.close()
    else:
        run.send_signal(getattr(signal, ending))
        run.stdout.read()
    assert run.wait(30) == status
    assert run.stderr.read() == b""
    assert_gone(workers)
