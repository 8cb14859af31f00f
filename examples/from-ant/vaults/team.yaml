display_name: Team
