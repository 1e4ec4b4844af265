"""Alembic's entry point. The caller supplies the connection and owns its transaction."""

from alembic import context

from voxgate.gateway.store.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
