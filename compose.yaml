# The service with PostgreSQL. docs/serving.md explains the variables.
services:
  ogive:
    build:
      context: .
      dockerfile: Containerfile
    command: ${OGIVE_DESIGNS:-design.toml}
    environment:
      OGIVE_DATABASE: postgresql://ogive@database/ogive
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - ${OGIVE_FOLDER:-./demo}:/designs:ro
      - cache:/cache
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: ogive
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username ogive
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  cache:
  database:
