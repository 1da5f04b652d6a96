# The papers' experiments, for those who hold their corpora. See docs/data.md.

debug_nuggets := env("CARGO_TARGET_DIR", "target") / "debug/nuggets"
papers := "python3 " + quote(justfile_directory() / "scripts/papers.py") + " --nuggets " + quote(nuggets) + " --vectors " + quote(vectors)

# Train both models as published on ACE 2005; `splits` is a folder with train, dev and test lists of ids
papers-ace corpus splits *flags: _wikipedia vectors
    @{{ papers }} ace {{ quote(corpus) }} {{ quote(splits) }} {{ flags }}

# Train FBRNN as published on the Rich ERE data of TAC KBP 2015
papers-ere training evaluation *flags: _wikipedia vectors
    @{{ papers }} ere {{ quote(training) }} {{ quote(evaluation) }} {{ flags }}

# Run both recipes above on the bundled sample, laid out as those corpora
test-papers binary=debug_nuggets:
    test -e {{ quote(binary) }} || cargo build -p nuggets
    python3 scripts/test_papers.py --just {{ quote(just_executable()) }} --nuggets {{ quote(binary) }}

_wikipedia:
    @test -e {{ quote(vectors) }} || python3 scripts/fetch_data.py wikipedia --out {{ quote(data) }}
