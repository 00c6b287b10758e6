# Only built-in resources, so there is nothing to install and no init to run.
# Apply it, edit or delete a file in greetings/, and plan again to see the drift.

variable "names" {
  description = "Who to greet."
  type        = set(string)
  default     = ["world", "Loam"]
}

variable "folder" {
  description = "Where to write the greetings."
  type        = string
  default     = "greetings"
}

resource "loam_directory" "greetings" {
  path = var.folder
}

resource "loam_file" "greeting" {
  for_each = var.names
  path     = "${loam_directory.greetings.path}/${each.key}.txt"
  content  = "Hello, ${each.key}!\n"
}

output "greetings" {
  value = [for greeting in loam_file.greeting : chomp(greeting.content)]
}
