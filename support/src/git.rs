//! Fetches one commit into a bare repository. Nothing is checked out, so no hook, filter or link of its own runs.

use std::path::Path;
use std::process::Command;

/// A redirect could lead from a public host to a private one, and a stalled transfer would never end.
const CONFIG: [&str; 5] = [
    "http.followRedirects=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
    "protocol.ext.allow=never",
    "gc.auto=0",
];
/// What a hook that runs ragstone inherits, and would turn these commands on the user's own repository.
const LOCATIONS: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

/// A call of git on the bare repository in `folder`.
pub fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    LOCATIONS.iter().for_each(|name| _ = command.env_remove(name));
    command.current_dir(folder).env("GIT_DIR", folder).env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
    command.args(CONFIG.iter().flat_map(|setting| ["-c", setting])).args(arguments);
    command
}

/// Whether git would take `text` as a branch, a tag or a commit, and not as an option or a mapping of names.
pub fn is_reference(text: &str) -> bool {
    !text.starts_with(['-', '+', '^']) && !text.contains(|c: char| c.is_control() || ":* ".contains(c))
}

/// Makes the repository, with `reference` as its `FETCH_HEAD`. `run` runs the [`command`] of the arguments it is given.
pub fn fetch<T, E: ToString>(remote: &str, reference: &str, run: impl Fn(&[&str]) -> Result<T, E>) -> Result<T, E> {
    let remote = remote.trim_start_matches("git+");
    run(&["init", "--bare", "--quiet", "--template="])?;
    let fetch =
        |depth| run(&["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", depth, "--", remote, reference]);
    // A server that only hands out files cannot leave the history out.
    fetch("--depth=1")
        .or_else(|error| if error.to_string().contains("shallow") { fetch("--no-progress") } else { Err(error) })
}

/// What git `said`, without the secret of a URL. A token may stand in the place of either the user or the password.
pub fn without_password(said: &str, user: &str, password: Option<&str>) -> String {
    let secret = password.unwrap_or(user);
    if secret.len() > "git".len() { said.replace(secret, "[key]") } else { said.to_owned() }
}
