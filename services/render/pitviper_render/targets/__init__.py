"""Things that fly, as plain meshes that exist without Blender."""
