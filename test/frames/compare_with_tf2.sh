#!/usr/bin/env bash
# Compare the frame tree with Debian's python3-tf2, live, on 2,000 random trees. Run `make test` first.
set -euo pipefail
cd "$(dirname "$0")/../.."

env -i /usr/bin/python3 test/support/tf2_oracle.py "${1:-1}" 2000 |
  PYTHONPATH=test "${VENV:-.venv}/bin/python" test/frames/test_against_tf2.py
