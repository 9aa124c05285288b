import { z } from "zod";

const object = z.record(z.string(), z.unknown());
const name = z.string().regex(/^[a-zA-Z_][a-zA-Z0-9_.:-]{0,63}$/, "Invalid function name");
const inlineData = z.strictObject({ mimeType: z.string(), data: z.string().min(1) });
const part = z.strictObject({
  text: z.string().optional(),
  thought: z.boolean().optional(),
  thoughtSignature: z.string().optional(),
  inlineData: inlineData.optional(),
  fileData: z.strictObject({ mimeType: z.string().optional(), fileUri: z.string() }).optional(),
  functionCall: z
    .strictObject({ id: z.string().optional(), name: z.string().min(1), args: object.optional() })
    .optional(),
  functionResponse: z
    .strictObject({
      id: z.string().optional(),
      name: z.string().min(1),
      response: object,
      parts: z.array(z.strictObject({ inlineData })).optional(),
    })
    .optional(),
});
const parts = z.array(part).min(1, "contents.parts must not be empty");
const content = z.strictObject({ role: z.enum(["user", "model"]).optional(), parts });
const declaration = z.strictObject({
  name,
  description: z.string().optional(),
  parameters: object.optional(),
  parametersJsonSchema: object.optional(),
});
const generationConfig = z.strictObject({
  maxOutputTokens: z.int().min(1).optional(),
  temperature: z.number().min(0).max(2).optional(),
  topP: z.number().min(0).max(1).optional(),
  topK: z.int().optional(),
  seed: z.int().optional(),
  candidateCount: z.int().optional(),
  stopSequences: z.array(z.string()).max(5).optional(),
  responseMimeType: z.string().optional(),
  responseSchema: object.optional(),
  responseJsonSchema: object.optional(),
  thinkingConfig: z
    .strictObject({
      includeThoughts: z.boolean().optional(),
      thinkingBudget: z.int().min(-1).max(32_768).optional(),
      thinkingLevel: z
        .string()
        .regex(/^(minimal|low|medium|high)$/i)
        .optional(),
    })
    .optional(),
});

export const requestShape = z.strictObject({
  contents: z.array(content).min(1, "contents is not specified"),
  systemInstruction: z.strictObject({ role: z.string().optional(), parts }).optional(),
  tools: z
    .array(
      z.strictObject({
        functionDeclarations: z.array(declaration).max(512).optional(),
        googleSearch: object.optional(),
      }),
    )
    .optional(),
  toolConfig: z
    .strictObject({
      functionCallingConfig: z.strictObject({
        mode: z.enum(["AUTO", "ANY", "NONE", "VALIDATED"]).optional(),
        allowedFunctionNames: z.array(z.string()).optional(),
      }),
    })
    .optional(),
  generationConfig: generationConfig.optional(),
  safetySettings: z.array(object).optional(),
});

export type Request = z.infer<typeof requestShape>;
export type Content = z.infer<typeof content>;
export type Part = z.infer<typeof part>;

export const ENDPOINT = /^\/v1beta\/models\/([^/:]+):(generateContent|streamGenerateContent)$/;
