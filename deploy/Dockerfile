# From the repository's root:  docker build -f deploy/Dockerfile -t exudask .
# One image serves the scheduler, the workers and the job, so their versions agree.
FROM python:3.14-slim

RUN --mount=target=/source pip install --no-cache-dir "/source[s3]" \
    && useradd --uid 10001 --home-dir /tmp exudask

# Results are tiny, so spilling frees nothing, and a paused worker would never resume.
ENV DASK_DISTRIBUTED__WORKER__MEMORY__TARGET=False \
    DASK_DISTRIBUTED__WORKER__MEMORY__SPILL=False \
    DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE=False \
    HOME=/tmp

USER 10001
WORKDIR /tmp
CMD ["exudask", "--help"]
