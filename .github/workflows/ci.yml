name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  wheels:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: .ci/run

  colcon:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, kilted]
    container: ros:${{ matrix.distro }}
    defaults:
      run:
        shell: bash
    env:
      PIP_BREAK_SYSTEM_PACKAGES: "1"
      TWIST_TOOLS_NO_SKIPS: "1"
    steps:
      - uses: actions/checkout@v7
        with:
          path: src/twist_tools
      - name: Install dependencies
        run: |
          apt-get update
          apt-get install --yes python3-pip
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --yes --from-paths src --ignore-src
          python3 -m pip install --no-deps example-robot-data
          python3 -m pip install daqp 'rosbags>=0.11' tqdm
      - name: Install Cython 3, which Ubuntu 22.04 lacks
        if: matrix.distro == 'humble'
        run: python3 -m pip install 'Cython>=3'
      - name: Build and test
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build
          colcon test --event-handlers console_direct+ --return-code-on-test-failure \
            --pytest-args " --ignore=test/view" # it uses no ROS, and the other job has its browser
