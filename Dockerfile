# The official PostgreSQL image, with broker installed and preloaded.
#
#   docker build --build-arg PG_MAJOR=17 --tag broker .

ARG PG_MAJOR=18

FROM postgres:$PG_MAJOR-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends \
    bison flex gcc libc6-dev libkrb5-dev libxml2-dev make "postgresql-server-dev-$PG_MAJOR"
WORKDIR /usr/src/broker
COPY Makefile broker.control ./
COPY scripts/compat scripts/compat
COPY src src
RUN make clean && make --jobs="$(nproc)" install with_llvm=no DESTDIR=/stage

FROM postgres:$PG_MAJOR-bookworm
COPY --from=build /stage/usr /usr
# initdb makes each new server's configuration from this file.
RUN echo "shared_preload_libraries = 'broker'" >>"/usr/share/postgresql/$PG_MAJOR/postgresql.conf.sample"
