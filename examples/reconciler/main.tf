terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}

variable "roles" {
  type = set(string)
}

resource "postgresql_role" "listed" {
  for_each = var.roles
  name     = each.key
  login    = true
}
