FROM python:3.12-slim AS requirements

# The dependencies are several GB. Listing them in a stage of their own means that they are fetched
# again only when these lists change, not after every edit of pyproject.toml.
COPY pyproject.toml /
RUN python -c "import tomllib; project = tomllib.load(open('/pyproject.toml', 'rb'))['project']; print(*project['dependencies'], *project['optional-dependencies']['svm'], sep='\n')" > /all.txt \
    && grep --extended-regexp --word-regexp '^torch(vision)?' /all.txt > /torch.txt \
    && grep --invert-match --fixed-strings --line-regexp --file /torch.txt /all.txt > /others.txt

FROM python:3.12-slim

# torch.compile needs a compiler, and so do LIBLINEAR and LIBSVM. This image has Python's headers.
# Git reads a plugin's commit. It would refuse a mounted checkout, which belongs to another user.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ git \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system safe.directory '*'

# A new named volume takes the owner of the folder that it is mounted on.
RUN useradd --create-home --uid 1000 sweep && install -d -o sweep -g sweep /data /secrets

# torch and torchvision are installed by themselves, from this index alone. If pip could also see
# PyPI, it would take whichever has the newer release.
WORKDIR /src
ARG TORCH_INDEX_URL
COPY --from=requirements /torch.txt ./
RUN pip install --no-cache-dir ${TORCH_INDEX_URL:+--index-url "$TORCH_INDEX_URL"} --requirement torch.txt
COPY --from=requirements /others.txt ./
RUN pip install --no-cache-dir --requirement others.txt

COPY pyproject.toml README.md ./
COPY api api
COPY dashboards dashboards
COPY sweep sweep
COPY workers workers
RUN pip install --no-cache-dir --no-deps .

USER sweep
WORKDIR /data
ENV TSGD_SWEEP_HOME=/data PYTHONUNBUFFERED=1
EXPOSE 8000
CMD ["tsgd-sweep", "serve", "--host", "0.0.0.0"]
