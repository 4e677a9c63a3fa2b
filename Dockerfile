# Two images: `server` (the API and migrations) and `runner` (the same, with every toolchain).
ARG BASE_IMAGE=debian:12.11-slim

FROM ${BASE_IMAGE} AS python
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git python3 python3-venv \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb \
    && useradd --uid 10001 --create-home fieldlab \
    && install -d -o fieldlab -g fieldlab /var/lib/fieldlab /var/cache/fieldlab

# Later stages copy these lists alone, so that they are rebuilt only when a list changes.
FROM python AS lists
COPY pyproject.toml deploy/package_lists.py /source/
COPY harness/fieldlab/base/tools /source/harness/fieldlab/base/tools
RUN python3 /source/package_lists.py /source /lists

FROM python AS toolchains
ARG DEBIAN_FRONTEND=noninteractive
COPY --from=lists /lists/core.txt /tmp/
RUN apt-get update && xargs apt-get install -y --no-install-recommends </tmp/core.txt \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
COPY --from=lists /lists/boards.txt /tmp/
RUN apt-get update && xargs apt-get install -y --no-install-recommends </tmp/boards.txt \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb

FROM python AS libraries
COPY --from=lists /lists/python.txt /tmp/
COPY constraints.txt /tmp/
RUN python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir -c /tmp/constraints.txt -r /tmp/python.txt

FROM python AS source
COPY . /files/opt/fieldlab
# The watched repository may be a mount that another user owns.
RUN python3 -m compileall -q -s /files -p / /files/opt/fieldlab/harness /files/opt/fieldlab/services \
    && install -D /files/opt/fieldlab/deploy/fieldlab /files/usr/local/bin/fieldlab \
    && mkdir /files/etc && git config --file /files/etc/gitconfig safe.directory '*'

FROM libraries AS server
COPY --from=source /files /
USER 10001
ENTRYPOINT ["fieldlab"]

FROM toolchains AS runner
COPY --from=libraries /opt/venv /opt/venv
COPY --from=source /files /
USER 10001
ENTRYPOINT ["fieldlab"]
