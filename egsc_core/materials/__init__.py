"""FLAC3D's material models at one point, and a driver that takes the point along laboratory tests."""

from egsc_core.materials.loadings import Loading, direct_shear, strain_path, triaxial
from egsc_core.materials.material import Material
from egsc_core.materials.rig import History, replay

__all__ = ["History", "Loading", "Material", "direct_shear", "replay", "strain_path", "triaxial"]
