"""The only modules that import bpy, which is under the GPL."""
