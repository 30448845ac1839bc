//! What is left behind when a command cannot finish.

use crate::Shell;

/// A shell in which `c` is a whole capture, and `before` a copy of it.
fn with_capture() -> Shell {
    let shell = Shell::new();
    shell
        .compile("tool/app.c")
        .run("trefoil capture -o c -- ./app thousands && cp c before")
        .expect(0, &[]);
    shell
}

#[test]
fn an_interrupted_capture_leaves_the_earlier_one() {
    let shell = with_capture();
    shell
        .run("trefoil capture -o c -- sh -c './app race; kill -TERM $PPID; exec sleep 60'")
        .expect(2, &["interrupted", "c.partial"]);
    assert_eq!(shell.bytes("c"), shell.bytes("before"));
    shell
        .run("trefoil info c.partial")
        .expect(0, &["1 launches"]);
}

#[test]
fn a_capture_with_no_room_leaves_the_earlier_one() {
    let shell = with_capture();
    // A write past the limit ends the application, or fails if it ignores that signal.
    for trap in ["", "trap '' XFSZ;"] {
        shell
            .run(&format!(
                "{trap} ulimit -f 4096; trefoil capture -o c -- ./app noise"
            ))
            .expect(2, &["the capture "]);
        assert_eq!(shell.bytes("c"), shell.bytes("before"));
    }
}

#[test]
fn a_killed_diff_leaves_no_worker() {
    let line = "PLANTED_BUG=deep-grid-hangs trefoil diff c -d planted --timeout 600 >out 2>&1 &
        until worker=$(cat /proc/$!/task/*/children) && [ -n \"$worker\" ]; do sleep 0.1; done
        sleep 1; kill -KILL $!
        for tenth in $(seq 300); do
            grep -qs 'State:.[^Z]' /proc/${worker% }/status || exit 0
            sleep 0.1
        done
        kill -KILL $worker; exit 1";
    with_capture().run(line).expect(0, &[]);
}

#[test]
fn a_killed_worker_is_not_the_drivers_crash() {
    let line = "PLANTED_BUG=deep-grid-hangs trefoil diff c -d planted --timeout 600 &
        until worker=$(cat /proc/$!/task/*/children) && [ -n \"$worker\" ]; do sleep 0.1; done
        sleep 1; kill -KILL $worker; wait $!";
    with_capture()
        .run(line)
        .expect(2, &["the worker was killed"]);
}
