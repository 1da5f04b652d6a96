# Package every crate, install the binary from the packages and from git, and use both outside the checkout
test-release:
    scripts/test_release.sh
