# A made-up description with the features that the real one relies on.
openapi: 3.1.2
info: {title: Test, version: "1"}
paths:
  /things:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                name: {type: string}
                image: {type: string}
      responses:
        "201":
          description: Made
          content:
            application/json:
              schema:
                type: object
                required: [id, parent, deprecated]
                properties:
                  id: {type: integer}
                  parent: {type: [integer, "null"]}
                  deprecated: {type: boolean}
        4xx:
          description: Refused
          content:
            application/json:
              schema: {type: object, required: [error]}
