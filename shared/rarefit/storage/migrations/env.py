"""Run by Alembic, inside the locked transaction that `upgrading` opened."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
