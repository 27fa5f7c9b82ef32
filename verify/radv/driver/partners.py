"""The other stages that a shader needs to make a pipeline.

The linker drops what the next stage leaves unread, and what the one before leaves constant or unwritten. So these
write every input of the shader, and read every output.
"""

from functools import lru_cache

from verify.radv.driver.glsl import compile_glsl
from verify.radv.driver.request import Shader, Stage, Varying

Slots = tuple[Varying, ...]

_PRELUDE = """#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_ARB_shader_viewport_layer_array : enable
"""
_QUALIFIERS = {"vertex": "", "patch": "patch ", "primitive": "perprimitiveEXT "}
_PATCH_VERTICES = 16
"""For an evaluation shader that does not say. It is enough for a bicubic patch."""
_MOST_PAYLOAD = 4096


def with_partners(shader: Shader) -> tuple[Shader, ...]:
    """The stages of a pipeline, in order."""
    inputs, outputs = shader.inputs, shader.outputs
    match shader.stage:
        case "vert":
            return shader, _fragment(outputs)
        case "tesc":
            return _vertex(inputs), shader, _evaluation(outputs, shader.primitive or "quads"), _fragment(())
        case "tese":
            control = _control(inputs, shader.output_vertices or _PATCH_VERTICES)
            return _vertex(()), control, shader, _fragment(outputs)
        case "geom":
            return _vertex(inputs), shader, _fragment(outputs)
        case "frag" if any(slot.rate == "primitive" for slot in inputs):
            return _mesh(inputs), shader
        case "frag":
            return _vertex(inputs, is_last=True), shader
        case "task":
            return shader, _mesh(()), _fragment(())
        case "mesh" if shader.payload:
            return _task(shader.payload), shader, _fragment(outputs)
        case "mesh":
            return shader, _fragment(outputs)
        case "rahit" | "rint":
            # RADV compiles these only as a part of the code that traces a ray.
            return _ray_generation(shader.payload), shader
        case _:
            return (shader,)


@lru_cache(maxsize=256)
def _compiled(stage: Stage, declarations: str, body: str) -> Shader:
    mesh = "#extension GL_EXT_mesh_shader : require\n" * (stage in ("task", "mesh") or "perprimitive" in declarations)
    return compile_glsl(f"{_PRELUDE}{mesh}{declarations}\nvoid main() {{ {body} }}".encode(), stage)


def _type(slot: Varying) -> str:
    return f"{slot.kind}{slot.bits}_t" if slot.count == 1 else f"{slot.kind[0]}{slot.bits}vec{slot.count}"


def _declarations(slots: Slots, direction: str, is_arrayed: bool = False) -> str:
    return "".join(
        f"layout(location = {slot.location}, component = {slot.component}) {_QUALIFIERS[slot.rate]}"
        f"{'flat ' * (slot.rate != 'patch' and (slot.kind != 'float' or slot.bits == 64))}"
        f"{direction} {_type(slot)} v{index}{'[]' * (is_arrayed and slot.rate != 'patch')};\n"
        for index, slot in enumerate(slots)
    )


def _scalars(slots: Slots, element: str) -> list[tuple[str, str]]:
    """The name and type of each. `element` picks a vertex, in a stage that sees several."""
    return [
        (f"v{index}{element * (slot.rate != 'patch')}" + f"[{part}]" * (slot.count > 1), f"{slot.kind}{slot.bits}_t")
        for index, slot in enumerate(slots)
        for part in range(slot.count)
    ]


def _writes(slots: Slots, seed: str, element: str = "") -> str:
    return "".join(f"{name} = {type_}({seed} + {n});" for n, (name, type_) in enumerate(_scalars(slots, element), 1))


def _reads(slots: Slots, factor: str, element: str = "") -> str:
    return "sum = 1.0;" + "".join(f"sum = sum * {factor} + float({name});" for name, _ in _scalars(slots, element))


def _vertex(slots: Slots, is_last: bool = False) -> Shader:
    body = f"{_writes(slots, 'gl_VertexIndex')} gl_Position = vec4(gl_VertexIndex);"
    # A viewport index keeps RADV from adding some 500 instructions that cull triangles.
    body += "gl_ViewportIndex = gl_InstanceIndex;" if is_last else "gl_PointSize = float(gl_InstanceIndex);"
    return _compiled("vert", _declarations(slots, "out"), body)


def _fragment(slots: Slots) -> Shader:
    declarations = f"{_declarations(slots, 'in')}layout(location = 0) out float sum;"
    return _compiled("frag", declarations, _reads(slots, "gl_FragCoord.x"))


def _control(slots: Slots, vertices: int) -> Shader:
    levels = [f"Outer[{n}]" for n in range(4)] + [f"Inner[{n}]" for n in range(2)]
    body = _writes(slots, "gl_PrimitiveID * (gl_InvocationID + 1)", "[gl_InvocationID]")
    body += "gl_out[gl_InvocationID].gl_Position = gl_in[0].gl_Position + gl_InvocationID;"
    body += "".join(f"gl_TessLevel{level} = float(gl_PrimitiveID + {n});" for n, level in enumerate(levels))
    return _compiled("tesc", f"layout(vertices = {vertices}) out;\n{_declarations(slots, 'out', True)}", body)


def _evaluation(slots: Slots, primitive: str) -> Shader:
    element = "[int(gl_TessCoord.y)]"
    body = f"float {_reads(slots, 'gl_TessCoord.x', element)} gl_Position = gl_in{element}.gl_Position + sum;"
    return _compiled("tese", f"layout({primitive}) in;\n{_declarations(slots, 'in', True)}", body)


def _task(payload: int) -> Shader:
    declarations = f"layout(local_size_x = 1) in; taskPayloadSharedEXT uint payload[{min(payload, _MOST_PAYLOAD)}];"
    return _compiled("task", declarations, "payload[gl_WorkGroupID.x] = gl_WorkGroupID.y; EmitMeshTasksEXT(1, 1, 1);")


def _mesh(slots: Slots) -> Shader:
    declarations = "layout(local_size_x = 3) in; layout(triangles, max_vertices = 3, max_primitives = 3) out;\n"
    body = f"""
        SetMeshOutputsEXT(3, 3);
        uint lane = gl_LocalInvocationIndex;
        {_writes(slots, "gl_WorkGroupID.x + lane", "[lane]")}
        gl_MeshVerticesEXT[lane].gl_Position = vec4(lane);
        gl_PrimitiveTriangleIndicesEXT[lane] = uvec3(0, 1, 2);
    """
    return _compiled("mesh", declarations + _declarations(slots, "out", True), body)


def _ray_generation(payload: int) -> Shader:
    """It finds the scene and its ray through the shader record, and so needs no descriptor."""
    declarations = f"""
        #extension GL_EXT_ray_tracing : require
        #extension GL_EXT_buffer_reference : require
        struct Payload {{ uint dwords[{min(payload, _MOST_PAYLOAD) or 1}]; }};
        layout(buffer_reference, std430) buffer Ray {{ vec3 origin, direction; uint flags; Payload kept; }};
        layout(shaderRecordEXT, std430) buffer Record {{ uvec2 scene; Ray ray; }};
        layout(location = 0) rayPayloadEXT Payload payload;
    """
    body = """
        payload = ray.kept;
        traceRayEXT(accelerationStructureEXT(scene), ray.flags, 255, 0, 1, 0, ray.origin, 0.0, ray.direction, 1e9, 0);
        ray.kept = payload;
    """
    return _compiled("rgen", declarations, body)
