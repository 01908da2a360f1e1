# Untested: this file has not been built by a container engine.
FROM eclipse-temurin:25-jdk AS build
WORKDIR /source
COPY . .
RUN ./millrace package --batch-mode \
    && mkdir /opt/millrace \
    && tar -xzf server/target/millrace-*.tar.gz -C /opt/millrace --strip-components 1

FROM eclipse-temurin:25-jre
COPY --from=build /opt/millrace /opt/millrace
RUN useradd --system --create-home --home-dir /var/lib/millrace millrace
USER millrace
VOLUME /var/lib/millrace
ENV MILLRACE_HOST=0.0.0.0 MILLRACE_DATA_DIR=/var/lib/millrace MILLRACE_JAVA_OPTS=-XX:MaxRAMPercentage=50
EXPOSE 3000
ENTRYPOINT ["/opt/millrace/millrace"]
CMD ["serve"]
