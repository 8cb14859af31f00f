# From the root of Driftwarden's repository:
#   docker build -f examples/container/Dockerfile -t driftwarden .
FROM node:24-slim AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts && npm run build -- --only-cli

FROM node:24-slim
# The command line is a bundle with no dependencies. package.json tells Node that it is made of ES modules.
COPY --from=build /source/package.json /opt/driftwarden/
COPY --from=build /source/dist/cli /opt/driftwarden/dist/cli
RUN ln -s /opt/driftwarden/dist/cli/main.js /usr/local/bin/driftwarden
USER node
# Mount the project here. With `state:` it may be read-only.
WORKDIR /project
EXPOSE 8787
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:8787/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["driftwarden"]
CMD ["serve", "--host", "0.0.0.0"]
