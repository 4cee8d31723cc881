name: CI

on:
  push: { branches: [main] }
  pull_request:

permissions: { contents: read }

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", resolution: lowest-direct }
          - { python: "3.13", resolution: highest }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "${{ matrix.python }}" }
      - name: Install
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends postgresql dataset-fashion-mnist libsvm-tools slurmctld slurmd slurm-client munge
          pip install uv
          uv venv --seed
          uv pip compile pyproject.toml --extra svm --extra images --torch-backend cpu --resolution ${{ matrix.resolution }} -o pinned.txt
          uv pip install --torch-backend cpu --constraint pinned.txt --editable '.[dev]'
          touch .venv/installed-dev
      # Slurm's test needs root.
      - run: sudo env CI=true "PATH=$PATH" make test
      - run: sudo env "PATH=$PATH" make lint
        if: matrix.resolution == 'highest'

  stack:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - { index: "", build: +cu }
          - { index: "https://download.pytorch.org/whl/cu126", build: +cu126 }
    env:
      COMPOSE_FILE: docker-compose.yml:docker-compose.cpu.yml
      POSTGRES_PASSWORD: "a@b/c:d%40#e$f g"
      TORCH_INDEX_URL: ${{ matrix.index }}
    steps:
      - uses: actions/checkout@v4
      - name: Make room for torch's CUDA libraries
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: docker compose up --wait --wait-timeout 300
      - name: Sweep
        run: |
          test "$(docker compose exec -T worker id -u)" != 0
          docker compose exec -T service tsgd-sweep submit demo --set epochs=1 --set seeds=1 --wait
          docker compose exec -T service tsgd-sweep submit primal_dual --set seeds=1 --set c=1 --wait
          token=$(docker compose exec -T service cat /secrets/token)
          curl --fail -H "Authorization: Bearer $token" localhost:8000/api/sweeps/1/sensitivity
      - name: Compile in the image
        run: docker compose exec -T worker python -c "import torch; print(torch.compile(torch.sin)(torch.ones(2)))"
      - name: Check where torch and torchvision came from
        run: docker compose exec -T worker python -c "import torch, torchvision; assert all('${{ matrix.build }}' in m.__version__ for m in (torch, torchvision))"
      - name: Start the SVM worker, which the CPU file leaves out
        run: docker compose up --wait --wait-timeout 300 svm-worker
      - run: docker compose logs
        if: failure()
