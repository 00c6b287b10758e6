terraform {
  required_providers {
    gitea = { source = "loam-iac/gitea" }
  }
}

variable "later" {
  description = "Changes every resource that can be updated."
  default     = false
}

variable "secrets" {
  description = "Sets what an import cannot recover."
  default     = true
}

resource "gitea_user" "alice" {
  name      = "alice"
  email     = "alice@example.com"
  password  = var.secrets ? "alice-password" : null
  full_name = var.later ? null : "Alice"
}

resource "gitea_organization" "acme" {
  name       = "acme"
  visibility = var.later ? "private" : null
}

resource "gitea_team" "writers" {
  organization = gitea_organization.acme.name
  name         = "writers"
  units        = var.later ? { "repo.code" = "write" } : { "repo.code" = "write", "repo.wiki" = "read" }
}

resource "gitea_team_member" "alice" {
  team_id  = gitea_team.writers.id
  username = gitea_user.alice.name
}

resource "gitea_repository" "site" {
  owner    = gitea_organization.acme.name
  name     = var.later ? "site" : "draft"
  has_wiki = !var.later
}

resource "gitea_team_repository" "site" {
  team_id       = gitea_team.writers.id
  repository_id = gitea_repository.site.id
}

resource "gitea_collaborator" "alice" {
  repository_id = gitea_repository.site.id
  username      = gitea_user.alice.name
  permission    = var.later ? "admin" : "write"
}

resource "gitea_branch_protection" "releases" {
  repository_id      = gitea_team_repository.site.repository_id
  pattern            = "release/*"
  enable_push        = true
  restrict_push      = true
  push_teams         = [gitea_team.writers.name]
  required_approvals = var.later ? 0 : 2
}

resource "gitea_label" "bug" {
  repository_id = gitea_repository.site.id
  name          = "bug"
  color         = var.later ? "00aa00" : "#F00"
}

resource "gitea_webhook" "ci" {
  repository_id = gitea_repository.site.id
  url           = "http://127.0.0.1/ci"
  secret        = var.secrets ? "signing-key" : null
  events        = var.later ? ["pull_request"] : null
  active        = false
}

data "gitea_team" "owners" {
  organization = gitea_organization.acme.name
  name         = "Owners"
}

output "owners_administer" {
  value = data.gitea_team.owners.admin
}

output "import_ids" {
  value = {
    "gitea_user.alice"                 = "alice"
    "gitea_organization.acme"          = "acme"
    "gitea_team.writers"               = tostring(gitea_team.writers.id)
    "gitea_team_member.alice"          = "${gitea_team.writers.id}/alice"
    "gitea_repository.site"            = "acme/site"
    "gitea_team_repository.site"       = "${gitea_team.writers.id}/${gitea_repository.site.id}"
    "gitea_collaborator.alice"         = "${gitea_repository.site.id}/alice"
    "gitea_branch_protection.releases" = "${gitea_repository.site.id}/release/*"
    "gitea_label.bug"                  = "${gitea_repository.site.id}/${gitea_label.bug.id}"
    "gitea_webhook.ci"                 = "${gitea_repository.site.id}/${gitea_webhook.ci.id}"
  }
}
