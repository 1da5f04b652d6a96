# The comparison with PyTorch, ONNX Runtime and gensim; see docs/benchmarks.md.

bench_results := "docs/benchmarks"

# Time the kernels beside their peers, then report; see `just bench --help`
bench *arguments: build _peers && bench-report
    .venv/bin/python benches/peers/suite.py --nuggets {{ nuggets }} --data {{ data }} --vectors {{ vectors }} \
        --results {{ bench_results }} {{ arguments }}

# Regenerate the tables and plots of docs/benchmarks.md from the saved results
bench-report: _peers
    .venv/bin/python benches/peers/page.py {{ bench_results }} docs/benchmarks.md

_peers: (_venv ".venv" "benches/peers/requirements.txt")
