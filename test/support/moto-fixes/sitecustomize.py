"""Python loads this before moto starts.

Asked for the versions of a secret that does not exist, moto 5.1 crashes. AWS answers ResourceNotFoundException.
"""

from moto.secretsmanager.models import SecretsManagerBackend

list_versions = SecretsManagerBackend.list_secret_version_ids


def list_versions_if_found(self, secret_id):
    self.describe_secret(secret_id)
    return list_versions(self, secret_id)


SecretsManagerBackend.list_secret_version_ids = list_versions_if_found
