"""What a calibrated camera sees in the building."""

from copy import copy
from dataclasses import replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from wivi.geometry.camera import Camera
from wivi.geometry.pose import Pose
from wivi.sim.building import Building
from wivi.sim.mesh import room_mesh
from wivi.sim.opengl import load_mujoco

_NEAR_M, _FAR_M = 0.03, 18.0


class Renderer:
    """Draws one floor. Use it from one thread only, as OpenGL asks."""

    def __init__(
        self, building: Building, floor: str, largest_size: tuple[int, int], lit: bool = True
    ) -> None:
        self._mujoco, self._opengl = load_mujoco()
        mujoco = self._mujoco
        self._opengl.make_current()
        model = self._compile(building, floor, largest_size, lit)
        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._scene = mujoco.MjvScene(model, model.ngeom)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        options, camera = mujoco.MjvOption(), mujoco.MjvCamera()
        mujoco.mjv_updateScene(model, data, options, None, camera, everything, self._scene)
        self._scene.flags[:] = 0
        self._scene.flags[mujoco.mjtRndFlag.mjRND_CULL_FACE] = 1
        self._slots, self._eyes = self._scene.geoms, self._scene.camera
        self._rooms = [copy(slot) for slot in self._slots]
        # Older versions of MuJoCo find the texture through the material alone.
        self._room_fields = {"dataid", "matid", "texid", "pos", "mat"} & set(dir(mujoco.MjvGeom))
        self._centres = data.geom_xpos.copy()

    def render(self, camera: Camera, plan_from_base: Pose) -> np.ndarray:
        """(height, width, 3) uint8 RGB, through the camera's lens."""
        plan_from_optical = plan_from_base.matrix @ camera.base_from_optical
        _, down, forward, position = plan_from_optical[:3].T
        half_height, lens = _lens(replace(camera, xyz=(0, 0, 0), rpy=(0, 0, 0)))
        for eye in self._eyes:
            eye.pos, eye.forward, eye.up = position, forward, -down
            eye.frustum_near, eye.frustum_far = _NEAR_M, _FAR_M
            eye.frustum_bottom, eye.frustum_top = -half_height * _NEAR_M, half_height * _NEAR_M
            eye.frustum_center = eye.frustum_width = 0
        self._show_nearest_first(position)
        viewport = self._mujoco.MjrRect(0, 0, *camera.size)
        pinhole = np.empty((*camera.size[::-1], 3), np.uint8)
        self._opengl.make_current()
        self._mujoco.mjr_setBuffer(self._mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._mujoco.mjr_render(viewport, self._scene, self._context)
        self._mujoco.mjr_readPixels(pinhole, None, viewport, self._context)
        return cv2.remap(pinhole, *lens, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def _show_nearest_first(self, position: np.ndarray) -> None:
        """Pixels behind those already drawn are not shaded at all."""
        distances_m = np.linalg.norm(self._centres - position, axis=1)
        self._scene.ngeom = int(np.sum(distances_m < _FAR_M))
        for slot, room in enumerate(np.argsort(distances_m)[: self._scene.ngeom]):
            for name in self._room_fields:
                setattr(self._slots[slot], name, getattr(self._rooms[room], name))

    def _compile(self, building: Building, floor: str, size: tuple[int, int], lit: bool) -> Any:
        mujoco, site = self._mujoco, building.site
        spec = mujoco.MjSpec()
        spec.visual.global_.offwidth, spec.visual.global_.offheight = size
        spec.visual.quality.offsamples = spec.visual.quality.shadowsize = 0
        spec.visual.headlight.active = 0
        for index, room in enumerate(building.floors[floor]):
            light = site.random("light", index + site.level(floor) * site.rooms, site.day)
            mesh, name = room_mesh(room.panels, light if lit else None), str(index)
            height, width, _ = mesh.texture.shape
            flat = mujoco.mjtTexture.mjTEXTURE_2D
            texture = spec.add_texture(name=name, type=flat, width=width, height=height, nchannel=3)
            texture.data = mesh.texture.tobytes()
            material = spec.add_material(name=name, emission=1, specular=0)
            material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
            spec.add_mesh(
                name=name,
                uservert=mesh.vertices.ravel(),
                userface=mesh.triangles.ravel(),
                usertexcoord=mesh.texture_xy.ravel(),
                inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
            )
            spec.worldbody.add_geom(
                type=mujoco.mjtGeom.mjGEOM_MESH,
                meshname=name,
                material=name,
                contype=0,
                conaffinity=0,
            )
        return spec.compile()


@lru_cache(maxsize=8)
def _lens(camera: Camera) -> tuple[float, tuple[np.ndarray, np.ndarray]]:
    """A centred pinhole view that covers the camera's: its half height at unit distance, and
    the maps that take its pixels, whose rows run upwards, to the camera's."""
    width, height = camera.size
    rays = camera.rays(np.mgrid[:height, :width][::-1].reshape(2, -1).T)
    plane = (rays[:, :2] / rays[:, 2:]).reshape(height, width, 2)
    half_height = float(np.max(np.abs(plane) * [height / width, 1]))
    pixels = plane * [1, -1] * height / (2 * half_height) + [(width - 1) / 2, (height - 1) / 2]
    return half_height, cv2.convertMaps(pixels.astype(np.float32), None, cv2.CV_16SC2)
