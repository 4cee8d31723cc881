FROM python:3.12-slim

# torch.compile needs a compiler, and so do LIBLINEAR and LIBSVM. This image has Python's headers.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ \
    && rm -rf /var/lib/apt/lists/*

# Dependencies first: they are several GB, and a change to the source should not fetch them again.
WORKDIR /src
COPY pyproject.toml ./
RUN python -c "import tomllib; project = tomllib.load(open('pyproject.toml', 'rb'))['project']; print(*project['dependencies'], *project['optional-dependencies']['svm'], sep='\n')" > /tmp/requirements.txt \
    && pip install --no-cache-dir --requirement /tmp/requirements.txt

COPY README.md ./
COPY api api
COPY dashboards dashboards
COPY sweep sweep
COPY workers workers
RUN pip install --no-cache-dir --no-deps .

# A new named volume takes the owner of the folder that it is mounted on.
RUN useradd --create-home --uid 1000 sweep && install -d -o sweep -g sweep /data /secrets
USER sweep
WORKDIR /data
ENV TSGD_SWEEP_HOME=/data PYTHONUNBUFFERED=1
EXPOSE 8000
CMD ["tsgd-sweep", "serve", "--host", "0.0.0.0"]
