# What the check-* scripts share. They run in a scratch folder, which takes the file `log`.

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Shows a command's output only if it fails.
quietly() {
    "$@" >log 2>&1 || {
        cat log >&2
        fail "failed: $*"
    }
}
