"""Small IFC and STEP files, written as text."""

from pathlib import Path


class ExchangeFile:
    def __init__(self, schema):
        self.schema, self.lines = schema, []

    def add(self, entity):
        self.lines.append(f"#{len(self.lines) + 1}={entity};")
        return f"#{len(self.lines)}"

    def save(self, path: Path):
        head = [
            "ISO-10303-21;",
            "HEADER;",
            "FILE_DESCRIPTION((''),'2;1');",
            "FILE_NAME('','2026-01-01T00:00:00',(''),(''),'','','');",
            f"FILE_SCHEMA(('{self.schema}'));",
            "ENDSEC;",
            "DATA;",
        ]
        lines = [*head, *self.lines, "ENDSEC;", "END-ISO-10303-21;", ""]
        path.write_text("\n".join(lines), encoding="utf-8")
        return path


def reals(values, scale=1.0):
    return f"({','.join(f'{each * scale:.9f}' for each in values)})"


class Ifc(ExchangeFile):
    """A building with one storey. Its methods take metres, whatever the file's unit."""

    def __init__(self, millimetres=True, origin=(0, 0, 0)):
        super().__init__("IFC4")
        self.scale, add = 1000.0 if millimetres else 1.0, self.add
        unit = add(f"IFCSIUNIT(*,.LENGTHUNIT.,{'.MILLI.' if millimetres else '$'},.METRE.)")
        units = add(f"IFCUNITASSIGNMENT(({unit}))")
        self.context = add(f"IFCGEOMETRICREPRESENTATIONCONTEXT($,'Model',3,1.E-05,{self.axes()},$)")
        project = self.root("IFCPROJECT", f"'Project',$,$,$,$,({self.context}),{units}")
        self.frame = add(f"IFCLOCALPLACEMENT($,{self.axes(origin)})")
        building = self.root("IFCBUILDING", f"'Hall',$,$,{self.frame},$,$,$,$,$,$")
        self.storey = self.root("IFCBUILDINGSTOREY", f"'Level 1',$,$,{self.frame},$,$,$,0.")
        self.aggregate(project, building)
        self.aggregate(building, self.storey)

    @staticmethod
    def global_id(entity):
        return f"{entity[1:]:0>22}"

    def root(self, kind, rest):
        return self.add(f"{kind}('{len(self.lines) + 1:0>22}',$,{rest})")

    def relate(self, kind, rest):
        return self.root(kind, f"$,$,{rest}")

    def aggregate(self, whole, *parts):
        self.relate("IFCRELAGGREGATES", f"{whole},({','.join(parts)})")

    def point(self, at):
        return self.add(f"IFCCARTESIANPOINT({reals(at, self.scale)})")

    def axes(self, at=(0, 0, 0)):
        return self.add(f"IFCAXIS2PLACEMENT3D({self.point(at)},$,$)")

    def extrusion(self, profile, height):
        up = self.add("IFCDIRECTION((0.,0.,1.))")
        return self.add(f"IFCEXTRUDEDAREASOLID({profile},$,{up},{height * self.scale:f})")

    def box(self, x, y, z, at=(0, 0)):
        corners = [self.point((at[0] + a, at[1] + b)) for a, b in ((0, 0), (x, 0), (x, y), (0, y))]
        outline = self.add(f"IFCPOLYLINE(({','.join(corners)},{corners[0]}))")
        return self.extrusion(self.add(f"IFCARBITRARYCLOSEDPROFILEDEF(.AREA.,$,{outline})"), z)

    def cylinder(self, radius, height):
        profile = self.add(f"IFCCIRCLEPROFILEDEF(.AREA.,$,$,{radius * self.scale:f})")
        return self.extrusion(profile, height)

    def representation(self, items, identifier="Body", form="SweptSolid"):
        return self.add(f"IFCSHAPEREPRESENTATION({self.context},'{identifier}','{form}',({items}))")

    def element(self, kind, name, items=None, at=(0, 0, 0), contained=True, **representation):
        shape = "$"
        if items:
            body = self.representation(items, **representation)
            shape = self.add(f"IFCPRODUCTDEFINITIONSHAPE($,$,({body}))")
        frame = self.add(f"IFCLOCALPLACEMENT({self.frame},{self.axes(at)})")
        more = {"Door": 5, "Space": 4, "ElementAssembly": 3}.get(kind, 2)
        found = self.root(f"IFC{kind.upper()}", f"'{name}',$,$,{frame},{shape}{',$' * more}")
        if contained:
            self.relate("IFCRELCONTAINEDINSPATIALSTRUCTURE", f"({found}),{self.storey}")
        return found

    def property_set(self, name, of=None, **values):
        members = [self.add(f"IFCPROPERTYSINGLEVALUE('{k}',$,{v},$)") for k, v in values.items()]
        found = self.root("IFCPROPERTYSET", f"'{name}',$,({','.join(members)})")
        if of:
            self.relate("IFCRELDEFINESBYPROPERTIES", f"({of}),{found}")
        return found

    def wall_with_door(self, door_x=0.95):
        """The door's frame laps 50 mm into the wall."""
        wall = self.element("WallStandardCase", "North", self.box(4, 0.2, 3))
        hole = self.element("OpeningElement", "Hole", self.box(1, 0.4, 2), (1, -0.1, 0), False)
        door = self.element("Door", "Front", self.box(1.1, 0.1, 2.05), (door_x, 0.05, 0))
        self.relate("IFCRELVOIDSELEMENT", f"{wall},{hole}")
        self.relate("IFCRELFILLSELEMENT", f"{hole},{door}")
        return wall, door


class Step(ExchangeFile):
    """An assembly named Rack. Its methods take the file's unit."""

    def __init__(self, prefix=".MILLI."):
        super().__init__("AUTOMOTIVE_DESIGN { 1 0 10303 214 1 1 1 1 }")
        add = self.add
        self.application = add("APPLICATION_CONTEXT('')")
        length = add(f"(LENGTH_UNIT()NAMED_UNIT(*)SI_UNIT({prefix},.METRE.))")
        angle = add("(NAMED_UNIT(*)PLANE_ANGLE_UNIT()SI_UNIT($,.RADIAN.))")
        self.context = add(
            f"(GEOMETRIC_REPRESENTATION_CONTEXT(3)GLOBAL_UNIT_ASSIGNED_CONTEXT(({length},{angle}))"
            "REPRESENTATION_CONTEXT('',''))"
        )
        self.origin = self.axes()
        self.rack = self.product("Rack", "SHAPE_REPRESENTATION", self.origin)

    def point(self, at):
        return self.add(f"CARTESIAN_POINT('',{reals(at)})")

    def axes(self, at=(0, 0, 0), x=(1, 0, 0)):
        up, along = (self.add(f"DIRECTION('',{reals(each)})") for each in ((0, 0, 1), x))
        return self.add(f"AXIS2_PLACEMENT_3D('',{self.point(at)},{up},{along})")

    def product(self, name, kind, items):
        add = self.add
        context = add(f"PRODUCT_CONTEXT('',{self.application},'mechanical')")
        product = add(f"PRODUCT('{name}','{name}','',({context}))")
        version = add(f"PRODUCT_DEFINITION_FORMATION('','',{product})")
        stage = add(f"PRODUCT_DEFINITION_CONTEXT('part definition',{self.application},'design')")
        definition = add(f"PRODUCT_DEFINITION('design','',{version},{stage})")
        shape = add(f"PRODUCT_DEFINITION_SHAPE('','',{definition})")
        representation = add(f"{kind}('',({items}),{self.context})")
        add(f"SHAPE_DEFINITION_REPRESENTATION({shape},{representation})")
        return definition, representation

    def cylinder(self, name, radius, height):
        add, rims = self.add, []
        for z in (0, height):
            vertex = add(f"VERTEX_POINT('',{self.point((radius, 0, z))})")
            circle = add(f"CIRCLE('',{self.axes((0, 0, z))},{radius:f})")
            rims.append(add(f"EDGE_CURVE('',{vertex},{vertex},{circle},.T.)"))

        def face(surface, sense, *edges):
            oriented = [add(f"ORIENTED_EDGE('',*,*,{edge},.{way}.)") for edge, way in edges]
            loops = [add(f"EDGE_LOOP('',({each}))") for each in oriented]
            bounds = ",".join(add(f"FACE_BOUND('',{each},.T.)") for each in loops)
            return add(f"ADVANCED_FACE('',({bounds}),{add(surface)},.{sense}.)")

        side = f"CYLINDRICAL_SURFACE('',{self.axes()},{radius:f})"
        faces = (
            face(side, "T", (rims[0], "T"), (rims[1], "F")),
            face(f"PLANE('',{self.axes()})", "F", (rims[0], "F")),
            face(f"PLANE('',{self.axes((0, 0, height))})", "T", (rims[1], "T")),
        )
        shell = add(f"CLOSED_SHELL('',({','.join(faces)}))")
        solid = add(f"MANIFOLD_SOLID_BREP('',{shell})")
        return self.product(name, "ADVANCED_BREP_SHAPE_REPRESENTATION", f"{self.origin},{solid}")

    def place(self, part, name, at, x=(1, 0, 0)):
        add = self.add
        use = add(f"NEXT_ASSEMBLY_USAGE_OCCURRENCE('','{name}','',{self.rack[0]},{part[0]},$)")
        move = add(f"ITEM_DEFINED_TRANSFORMATION('','',{self.origin},{self.axes(at, x)})")
        relation = add(
            f"(REPRESENTATION_RELATIONSHIP('','',{part[1]},{self.rack[1]})"
            f"REPRESENTATION_RELATIONSHIP_WITH_TRANSFORMATION({move})"
            "SHAPE_REPRESENTATION_RELATIONSHIP())"
        )
        shape = add(f"PRODUCT_DEFINITION_SHAPE('','',{use})")
        add(f"CONTEXT_DEPENDENT_SHAPE_REPRESENTATION({relation},{shape})")


def contract(*requirements, **header):
    rows = [{"id": f"r{index}", **each} for index, each in enumerate(requirements)]
    return {"sceneproof": 1, "requirements": rows, **header}


def names(row):
    """The last name of each finding's subject."""
    return sorted(each.subject.rpartition("/")[2] for each in row.findings)
