from sceneproof.scene.conversion import ConversionNotes

__all__ = ["ConversionNotes"]
