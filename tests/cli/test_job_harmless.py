"""A watched job runs as it would alone. Most of these compare the two."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BINARY, HANG_SECONDS, environment, execute, need, valid

WATCH = [BINARY, "job", "-o", os.devnull, "--"]
# It makes the watcher hand a table over.
LOAD_VERBS = [sys.executable, "-ISc", "import ctypes; ctypes.CDLL('libibverbs.so.1').ibv_fork_init(); print('ran')"]
# Prints the name of each signal, and ends at SIGTERM.
SIGNAL_PRINTER = """
import os, signal, sys
heard = {signal.SIGINT, signal.SIGUSR1, signal.SIGRTMIN, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
print(os.getpid(), flush=True)
while (number := signal.sigwait(heard)) != signal.SIGTERM:
    print(signal.Signals(number).name, flush=True)
"""


def start(command, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*WATCH, *command], env=environment(), text=True, process_group=0, **pipes, **options)


def seen(result):
    return result.returncode, result.stdout, result.stderr


def assert_unchanged(command, outside=(), **options):
    alone = seen(execute([*outside, *command], **options))
    assert seen(execute([*outside, *WATCH, *command], **options)) == alone
    return alone


def compiled(folder, name, source, *flags):
    subprocess.run(["cc", "-w", "-xc", "-", "-xnone", "-o", folder / name, *flags], input=source, text=True, check=True)
    return folder / name


def why_unknown(command, outside=()):
    result = execute([*outside, BINARY, "job", "--json", "--", *command])
    report = valid("job", result.stderr)
    assert (result.returncode, report["uses_gdr"]) == (0, "unknown")
    return report["findings"][0]["message"]


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@pytest.mark.parametrize(
    "script",
    [
        "cat; echo complaint >&2; exit 7",
        "kill -TERM $$",
        "ulimit -c 0; kill -SEGV $$",
        "kill -KILL $$",
        "exec sh -c 'ls /proc/$$/fd; umask; ulimit -a; pwd'",
        "printf '[%s]' \"$@\"",
    ],
)
def test_input_output_and_status(script):
    assert_unchanged(["sh", "-c", script, "sh", "--json", "", "--", "-o", "a b"], input="input\n")


def test_what_the_caller_left_is_passed_on():
    def leave():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})
        os.close(0)

    assert_unchanged(["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"], preexec_fn=leave)
    assert_unchanged(["ls", "/proc/self/fd"], preexec_fn=leave)


def test_only_the_loaders_variables_are_added():
    alone, watched = (set(execute([*prefix, "env", "-0"]).stdout.split("\0")) for prefix in ([], WATCH))
    assert {entry.partition("=")[0] for entry in alone ^ watched} == {"LD_AUDIT", "GLIBC_TUNABLES", "GDR_DOCTOR_WATCH"}


@pytest.mark.parametrize("command, status", [("/no/such/program", 127), ("/etc/passwd", 126)])
def test_a_command_that_cannot_run(command, status):
    result = execute([*WATCH, command])
    assert (result.returncode, command in result.stderr) == (status, True)


def test_a_closed_output_is_closed_for_its_reader():
    with start(["sh", "-c", "exec >&-; read -r line"]) as watcher:
        assert (watcher.stdout.read(), watcher.poll()) == ("", None)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(send):
    """Real-time signals queue, so a second delivery cannot hide behind the first."""
    with start([sys.executable, "-ISc", SIGNAL_PRINTER]) as watcher:
        watcher.stdout.readline()
        while len(children_of(watcher.pid)) < 3:
            os.sched_yield()
        for number in signal.SIGUSR1, signal.SIGINT, signal.SIGRTMIN:
            send(watcher.pid, number)
            assert watcher.stdout.readline() == f"{number.name}\n"
        watcher.terminate()
        assert (watcher.stdout.read(), watcher.wait()) == ("", 0)


def test_the_job_stops_and_goes_on_under_job_control():
    with start(["sh", "-c", "echo started; read -r line; echo ended"]) as watcher:
        watcher.stdout.readline()
        os.killpg(watcher.pid, signal.SIGTSTP)
        assert os.WSTOPSIG(os.waitpid(watcher.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
        os.killpg(watcher.pid, signal.SIGCONT)
        assert watcher.communicate("\n", timeout=HANG_SECONDS) == ("ended\n", "")


def test_the_terminal_is_the_jobs_and_ctrl_c_still_gives_a_report():
    pid, terminal = pty.fork()
    if pid == 0:
        script = "read -r line </dev/tty && test -t 0 -a -t 1 && echo got-$line && exec sleep 100"
        os.execv(BINARY, [BINARY, "job", "--", "sh", "-c", script])
    with open(terminal, "r+b", buffering=0) as screen:
        screen.write(b"typed\n")
        while b"got-typed" not in screen.readline():
            pass
        screen.write(b"\x03")
        while b"UNKNOWN" not in screen.readline():
            pass
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGINT


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_the_job_outlives_gdr_doctor(fate):
    with start(["sh", "-c", 'echo $$; read -r line; "$@"; echo ended $?', "sh", *LOAD_VERBS]) as watcher:
        job = int(watcher.stdout.readline())
        while len(children_of(watcher.pid)) < 3:
            os.sched_yield()
        own = [pid for pid in [*children_of(watcher.pid), watcher.pid] if pid != job]
        for pid in own:
            os.kill(pid, fate)
        print(file=watcher.stdin, flush=True)
        assert [watcher.stdout.readline(), watcher.stdout.readline()] == ["ran\n", "ended 0\n"]
        for pid in own if fate == signal.SIGSTOP else []:
            os.kill(pid, signal.SIGCONT)
        assert watcher.stderr.read() == ""


def test_a_limit_on_file_size_or_descriptors():
    assert assert_unchanged(["prlimit", "--fsize=0", *LOAD_VERBS])[1] == "ran\n"
    assert assert_unchanged(["prlimit", "--nofile=4", *LOAD_VERBS])[1] == "ran\n"


@pytest.mark.parametrize("mount_options", ["size=4k", "noexec", "ro"])
def test_no_folder_takes_the_watcher(scratch, mount_options):
    need(execute(["unshare", "--mount", "true"]).returncode == 0, "it needs mount namespaces")
    script = f"""
        mount -t tmpfs tmpfs /mnt && cp {BINARY} /mnt/gdr && mount -o remount,ro /mnt
        for folder in /var/cache /tmp /dev/shm; do mount -t tmpfs -o {mount_options} tmpfs $folder; done
        exec env -i /mnt/gdr job --json -- /bin/sh -c 'echo ran; exit 7'"""
    result = execute(["unshare", "--mount", "sh", "-c", script])
    assert (result.returncode, result.stdout) == (7, "ran\n")
    assert "no folder" in valid("job", result.stderr)["findings"][0]["message"]


def test_a_report_that_cannot_be_written_goes_to_standard_error():
    result = execute([BINARY, "job", "-o", "/dev/full", "--", "sh", "-c", "exit 7"])
    assert (result.returncode, "cannot write" in result.stderr, "UNKNOWN" in result.stderr) == (7, True, True)


def test_another_audit_library_still_works(scratch):
    source = """
        unsigned la_version(unsigned version) { return version; }
        unsigned la_objopen() { return 3; }
        long la_symbind64(long *symbol, int index, long *from, long *to, int *flags, char *name) {
          if (!strcmp(name, "ibv_fork_init")) write(1, "audited\\n", 8);
          return symbol[1];
        }"""
    other = compiled(scratch, "other.so", source, "-std=gnu89", "-shared", "-fPIC")
    assert assert_unchanged(LOAD_VERBS, env={"LD_AUDIT": str(other)})[1].endswith("audited\nran\n")


def test_a_watcher_inside_another():
    assert assert_unchanged([*WATCH, *LOAD_VERBS])[1] == "ran\n"


@pytest.mark.parametrize("size, is_watched", [(3000, True), (100_000, False)])
def test_a_library_with_much_static_tls(scratch, size, is_watched):
    """jemalloc has the first size. Under any audit library, the loader would refuse to start either program."""
    source = f"__thread char block[{size}]; char *get(void) {{ return block; }}"
    library = compiled(scratch, "libtls.so", source, "-shared", "-fPIC", "-ftls-model=initial-exec")
    program = compiled(
        scratch, "program", "char *get(void); int main(int n, char **w) { return *get() + n - 2; }", library
    )
    assert assert_unchanged([program, "word"]) == (0, "", "")
    assert ("thread-local" not in why_unknown([program, "word"])) == is_watched


def test_a_static_program(scratch):
    assert "statically" in why_unknown([compiled(scratch, "static", "int main(void) {}", "-static")])


def test_a_setuid_program(scratch):
    need(os.geteuid() == 0, "only root can give a file away")
    program = compiled(scratch, "setuid", "int main(void) {}")
    os.chown(program, 65534, 65534)
    program.chmod(0o4755)
    assert "setuid" in why_unknown([program])


def test_a_cleared_environment():
    assert "cleared environment" in why_unknown(["env", "-i", *LOAD_VERBS])


def test_the_watcher_needs_no_library():
    watcher = execute([*WATCH, "printenv", "LD_AUDIT"]).stdout.strip()
    assert "NEEDED" not in execute(["readelf", "-d", watcher]).stdout
    assert execute(["nm", "-Du", watcher]).stdout == ""
