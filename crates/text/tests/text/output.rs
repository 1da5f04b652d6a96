//! Outputs are whole or absent.

use std::fs;
use std::io::Write;

use nuggets_text::Output;

use crate::support::{Folder, assert_fails};

#[test]
fn an_abandoned_output_leaves_the_earlier_file_and_nothing_else() {
    let folder = Folder::with(&[("result", "old")]);
    let mut output = Output::create(folder.path("result")).unwrap();
    output.write_all(&[b'x'; 100_000]).unwrap();
    drop(output);
    assert_eq!(fs::read_to_string(folder.path("result")).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[test]
fn an_impossible_path_fails_at_once() {
    let folder = Folder::with(&[("taken/file", "")]);
    for name in ["missing/result", "taken", "new/"] {
        assert_fails(Output::create(folder.path(name)), name);
    }
}

#[cfg(unix)]
#[test]
fn permissions_links_and_descriptors_behave_as_for_a_plain_write() {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::with(&[("plain", ""), ("private", ""), ("log", "old ")]);
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    fs::set_permissions(folder.path("private"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("private", folder.path("link")).unwrap();
    let log = fs::File::options().append(true).open(folder.path("log")).unwrap();
    for path in [folder.path("fresh"), folder.path("link"), format!("/dev/fd/{}", log.as_raw_fd()).into()] {
        let mut output = Output::create(path).unwrap();
        write!(output, "new").unwrap();
        output.commit().unwrap();
    }
    assert_eq!((mode("fresh"), mode("private")), (mode("plain"), 0o600));
    let contents = ["fresh", "private", "log"].map(|name| fs::read_to_string(folder.path(name)).unwrap());
    assert_eq!(contents, ["new", "new", "old new"]);
}
