# From the repository's root: docker build -f docker/Dockerfile -t streamdepth .
FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/streamdepth \
    && /opt/streamdepth/bin/pip install --no-cache-dir \
        --constraint /source/docker/constraints.txt '/source[msk,registry]' \
    && /opt/streamdepth/bin/pip uninstall --yes pip

FROM python:3.12-slim
RUN useradd --uid 10001 --no-create-home streamdepth \
    && install -d -o 10001 /var/cache/streamdepth /var/lib/streamdepth
COPY --from=build /opt/streamdepth /opt/streamdepth
COPY configs /etc/streamdepth
COPY docker/default.toml /etc/streamdepth/kafka.toml
ENV PATH=/opt/streamdepth/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/streamdepth \
    OPENBLAS_NUM_THREADS=1 \
    STREAMDEPTH_METRICS__HOST=0.0.0.0
USER 10001

# Compile the kernels of both monitors as they are shipped, so that a worker starts in seconds.
RUN python -c "import glob; \
from streamdepth import DepthMonitor, KeyedMonitor, SeriesMonitor; \
from streamdepth.config.loading import load_config; \
from streamdepth.run.settings import Settings; \
KeyedMonitor(SeriesMonitor()).warm_up_kernels(); \
DepthMonitor().warm_up_kernels(); \
[Settings.of(load_config(path)).build_monitor().warm_up_kernels() \
for path in glob.glob('/etc/streamdepth/*.toml')]"

EXPOSE 9464
HEALTHCHECK --start-period=30s CMD ["python", "-c", \
    "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/healthz')"]
ENTRYPOINT ["streamdepth"]
CMD ["consume", "--config", "/etc/streamdepth/kafka.toml"]
